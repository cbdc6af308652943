(type_spec) @item.class

(function_declaration) @item.function
(method_declaration) @item.function
(method_elem) @item.function

(type_alias) @item.variable
(var_spec name: (identifier) @item.variable)
(const_spec name: (identifier) @item.variable)
(field_declaration name: (field_identifier) @item.variable)
