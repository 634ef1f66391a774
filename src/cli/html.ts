import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { printableJson } from '../format/plain-text';
import type { PanelView } from '../protocol/panel';

/** The editor's panel as one file that loads nothing else. */
export async function standalonePage(view: PanelView): Promise<string> {
  const read = async (file: string): Promise<string> =>
    (await readFile(path.join(__dirname, '..', 'media', file), 'utf8')).replaceAll('\r\n', '\n');
  const [script, style] = [await read('panel.js'), await read('panel.css')];
  const hash = (content: string): string => `'sha256-${createHash('sha256').update(content).digest('base64')}'`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>BigQuery Optimizer</title>
<style>${style}</style>
</head>
<body class="standalone">
<script type="application/json" id="view">${printableJson(JSON.stringify(view)).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</body>
</html>
`;
}
