(class_declaration) @item.class
(object_declaration) @item.class

(function_declaration) @item.function

(variable_declaration) @item.variable
(class_parameter) @item.variable
(enum_entry) @item.variable
(type_alias) @item.variable
