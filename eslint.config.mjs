import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const CORE = ['format', 'catalog', 'sql', 'split', 'rules', 'plan', 'models', 'dry-run', 'history', 'tune', 'service'];

/** For each folder of src: the other folders that it may import, and the packages. */
const LAYERS = {
  format: [[], ['zod', 'vscode-languageserver-textdocument']],
  catalog: [['format'], ['zod']],
  sql: [
    ['format', 'catalog'],
    ['node:vm', 'node-sql-parser'],
  ],
  split: [['format', 'catalog', 'sql'], []],
  rules: [['format', 'catalog', 'sql', 'split', 'models'], ['zod']],
  plan: [['format', 'sql', 'rules'], ['zod']],
  models: [['format', 'catalog', 'sql', 'split'], ['zod']],
  'dry-run': [['format', 'sql', 'plan'], []],
  history: [['format', 'sql', 'plan', 'models'], []],
  tune: [['format', 'sql', 'split', 'plan', 'dry-run'], []],
  service: [CORE, []],
  bigquery: [CORE, ['node:', '@google-cloud/bigquery', 'lru-cache', 'p-limit']],
  workspace: [
    ['format', 'catalog', 'sql', 'rules', 'models'],
    ['node:', '@exodus/bytes', 'picomatch', 'yaml', 'zod', 'write-file-atomic'],
  ],
  protocol: [[...CORE, 'bigquery'], ['vscode-languageserver-protocol']],
  server: [
    [...CORE, 'bigquery', 'workspace', 'protocol'],
    ['node:', 'vscode-languageserver', 'p-limit'],
  ],
  extension: [
    [...CORE, 'bigquery', 'protocol'],
    ['node:', 'vscode$', 'vscode-languageclient'],
  ],
  webview: [
    ['format', 'sql', 'plan', 'tune', 'service', 'protocol'],
    ['preact', '@dagrejs/dagre', 'd3-'],
  ],
  cli: [
    [...CORE, 'bigquery', 'workspace', 'protocol'],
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
