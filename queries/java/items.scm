(class_declaration) @item.class
(interface_declaration) @item.class
(enum_declaration) @item.class
(record_declaration) @item.class
(annotation_type_declaration) @item.class

(method_declaration) @item.function
(constructor_declaration) @item.function
(compact_constructor_declaration) @item.function

; Local variables too, since the fields of a compact source file parse as local variables.
(variable_declarator) @item.variable
(enum_constant) @item.variable
(annotation_type_element_declaration) @item.variable
(record_declaration parameters: (formal_parameters (_) @item.variable))
