(function_declaration) @item.function
(variable_list name: (_) @item.variable)
