(class_definition) @item.class
(function_definition) @item.function

; Assignments at any depth, since `if`, `try` and `global` let nested code define a global.
(assignment left: [(identifier) (attribute)] @item.variable)
(for_statement left: (identifier) @item.variable)
(pattern_list (_) @item.variable)
(tuple_pattern (_) @item.variable)
(list_pattern (_) @item.variable)
(as_pattern_target) @item.variable
(named_expression) @item.variable
(type_alias_statement) @item.variable
