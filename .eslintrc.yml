# The viewer's files are joined into one strict script. Each names what it takes from the others
# in a `global` comment, and what it gives them in an `exported` comment.
root: true
extends: eslint:recommended
env: { browser: true, es6: true }
globals: { ResizeObserver: readonly }
parserOptions: { ecmaVersion: 2020, ecmaFeatures: { impliedStrict: true } }
rules:
  comma-dangle: [error, always-multiline]
  eqeqeq: error
  indent: [error, 2]
  max-len: [error, 100]
  no-eval: error
  no-implied-eval: error
  no-new-func: error
  no-shadow: error
  no-var: error
  prefer-const: error
  quotes: [error, single]
  semi: error
  # Names are foreign text, and must never be parsed as markup.
  no-restricted-properties:
    - error
    - property: innerHTML
    - property: outerHTML
    - property: insertAdjacentHTML
    - { object: document, property: write }
