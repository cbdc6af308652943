(package_header (identifier) @import.package)

; Also matches a wildcard import, whose capture takes precedence.
(import_header (identifier) @import.member (import_alias (type_identifier) @import.alias)?)
(import_header (identifier) @import.wildcard (wildcard_import))
