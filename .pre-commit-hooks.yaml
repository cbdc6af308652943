- id: redislint
  name: redislint
  description: Check the Redis keys and commands that Java, Kotlin, Python, Go, TypeScript and JavaScript code sends.
  entry: redislint check --hook
  language: rust
  files: &inputs '\.(go|java|kt|py|[cm]?[jt]s|[jt]sx|lua|properties)$|src/main/resources/.*\.ya?ml$|(^|/)((application|bootstrap)[^/]*\.ya?ml|go\.mod|pom\.xml|build\.gradle(\.kts)?|libs\.versions\.toml|pyproject\.toml|package\.json|[jt]sconfig[^/]*\.json|redislint\.toml|redislint-baseline\.json)$'
  # A commit that only deletes files or updates a submodule passes no file name.
  always_run: true
  # One run reads the whole project, so splitting the files between processes only repeats work.
  require_serial: true

- id: redislint-system
  name: redislint
  description: The same check, with the redislint that is on PATH.
  entry: redislint check --hook
  language: system
  files: *inputs
  always_run: true
  require_serial: true
