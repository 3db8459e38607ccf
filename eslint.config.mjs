import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'max-len': ['error', 100],
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { ignores: ['viewer/*'], languageOptions: { globals: globals.node } },
  // The scripts that drive the page hand it functions to run.
  { files: ['viewer/*.js', '**/viewer*.mjs'], languageOptions: { globals: globals.browser } },
  {
    files: ['viewer/*.js'],
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: 'Names come from the target, and must stay text.',
        })),
      ],
    },
  },
];
