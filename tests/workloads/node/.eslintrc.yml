env: { browser: false, node: true, es2020: true }
globals: { WebAssembly: readonly }
