// tools/lint.sh installs these modules and runs ESLint.
const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      // Names from a trace or a sweep must stay text.
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property })),
      ],
    },
  },
  {
    files: ['tools/viewer/web/**'],
    languageOptions: { globals: { ...globals.browser, Chart: 'readonly' } },
  },
  { files: ['eslint.config.js'], languageOptions: { sourceType: 'commonjs' } },
];
