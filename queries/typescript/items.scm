(class_declaration) @item.class
(abstract_class_declaration) @item.class
(class) @item.class
(interface_declaration) @item.class
(enum_declaration) @item.class
(type_alias_declaration) @item.class
(function_declaration) @item.function
(generator_function_declaration) @item.function
(method_definition) @item.function
(method_signature) @item.function
(abstract_method_signature) @item.function
; A field whose value is a function is a method.
(public_field_definition) @item.function
(variable_declarator) @item.variable
