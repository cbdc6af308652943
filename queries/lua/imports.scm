; Lua has no import statement, and the sandbox of a script has no `require`.
