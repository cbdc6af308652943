(package_declaration [(identifier) (scoped_identifier)] @import.package)

; Also matches the two forms below, whose captures take precedence.
(import_declaration (scoped_identifier) @import.member)
(import_declaration [(identifier) (scoped_identifier)] @import.wildcard (asterisk))
(import_declaration "module" [(identifier) (scoped_identifier)] @import.exports)

(module_declaration name: (_) @module.name)
(exports_module_directive package: (_) @module.export)
(requires_module_directive (requires_modifier "transitive") module: (_) @import.exports)
