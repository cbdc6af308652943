; An import names a file by its path. `src/source/node` resolves those before any file is parsed.
