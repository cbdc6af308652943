; The alias `.` imports every member, and `_` none.
(import_spec name: (_)? @import.alias path: (_) @import.module)
