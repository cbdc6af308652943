(method_invocation) @reference.call

(object_creation_expression) @reference.construction
(explicit_constructor_invocation) @reference.construction
(method_reference "new") @reference.construction

(field_access) @reference.member
(method_reference) @reference.member

(superclass) @reference.supertype
(super_interfaces (type_list (_) @reference.supertype))
(extends_interfaces (type_list (_) @reference.supertype))
(object_creation_expression (class_body)) @reference.supertype
