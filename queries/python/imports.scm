(import_statement name: (dotted_name) @import.module)
(import_statement
  name: (aliased_import name: (_) @import.module alias: (_) @import.alias))

(import_from_statement module_name: (_) @import.source name: (dotted_name) @import.member)
(import_from_statement
  module_name: (_) @import.source
  name: (aliased_import name: (_) @import.member alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.wildcard (wildcard_import))
