(function_call) @reference.call
(dot_index_expression) @reference.member
