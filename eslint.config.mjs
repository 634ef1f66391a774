import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const ANALYSIS = ['format', 'catalog', 'syntax', 'semantics', 'rewrites', 'rules'];
const CORE = [...ANALYSIS, 'project', 'jobs', 'bigquery', 'service'];

/** For each folder of src: the other folders that it may import, and the packages. */
const LAYERS = {
  format: [[], ['zod', 'vscode-languageserver-textdocument']],
  catalog: [['format'], ['zod']],
  syntax: [['format'], ['node:vm', 'node-sql-parser']],
  semantics: [['format', 'catalog', 'syntax'], []],
  rewrites: [['format', 'catalog', 'syntax', 'semantics'], []],
  rules: [ANALYSIS, []],
  project: [ANALYSIS, ['node:', '@exodus/bytes', 'picomatch', 'yaml', 'zod', 'write-file-atomic']],
  jobs: [[...ANALYSIS, 'project'], ['zod']],
  bigquery: [
    [...ANALYSIS, 'jobs'],
    ['node:', '@google-cloud/bigquery', 'lru-cache', 'p-limit'],
  ],
  service: [CORE, []],
  protocol: [CORE, ['vscode-languageserver-protocol']],
  lsp: [
    [...CORE, 'protocol'],
    ['node:', 'vscode-languageserver', 'p-limit'],
  ],
  extension: [
    [...CORE, 'protocol'],
    ['node:', 'vscode$', 'vscode-languageclient'],
  ],
  webview: [
    ['format', 'jobs', 'bigquery', 'service', 'protocol'],
    ['preact', '@dagrejs/dagre', 'd3-'],
  ],
  cli: [
    [...CORE, 'protocol'],
    ['node:', 'commander', 'diff', 'vscode-languageserver-textdocument'],
  ],
};

const layerRules = Object.entries(LAYERS).map(([folder, [folders, packages]]) => {
  const forbidden = Object.keys(LAYERS).filter((other) => other !== folder && !folders.includes(other));
  const patterns = [
    { regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message: `src/${folder} may not use that layer.` },
    { regex: `^(?!${['\\.', ...packages].join('|')})`, message: `src/${folder} may not use that package.` },
  ];
  return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

export default defineConfig(
  { ignores: ['dist', 'media/panel.js', '.vscode-test', 'test/editor/out'] },
  js.configs.recommended,
  { files: ['**/*.mjs'], languageOptions: { globals: { console: 'readonly', process: 'readonly' } } },
  { files: ['test/**/*.ts', 'scripts/**/*.ts'], extends: [ts.configs.recommended] },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  layerRules,
);
