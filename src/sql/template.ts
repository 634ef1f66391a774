export interface TemplatePiece {
  kind: 'hole' | 'tag' | 'comment';
  end: number;
}

const JINJA: Record<string, { kind: TemplatePiece['kind']; close: string } | undefined> = {
  '{': { kind: 'hole', close: '}}' },
  '%': { kind: 'tag', close: '%}' },
  '#': { kind: 'comment', close: '#}' },
};
const SQLX_BLOCK = /(?:config|js|pre_operations|post_operations)\s*\{(?![{%#])/y;

/** The piece of Jinja or SQLX that begins at `start`, if one does. */
export function scanTemplate(text: string, start: number): TemplatePiece | undefined {
  if (text[start] === '{') {
    const jinja = JINJA[text.charAt(start + 1)];
    const close = jinja ? text.indexOf(jinja.close, start + 2) : -1;
    return jinja && close >= 0 ? { kind: jinja.kind, end: close + 2 } : undefined;
  }
  if (text.startsWith('${', start)) return scanBraces(text, start, 'hole');
  if (start > 0 && text[start - 1] !== '\n') return undefined;
  SQLX_BLOCK.lastIndex = start;
  return SQLX_BLOCK.test(text) ? scanBraces(text, start, 'tag') : undefined;
}

function scanBraces(text: string, start: number, kind: TemplatePiece['kind']): TemplatePiece | undefined {
  let depth = 0;
  for (let index = start; index < text.length; index++) {
    if (text[index] === '{') depth++;
    else if (text[index] === '}' && --depth === 0) return { kind, end: index + 1 };
  }
  return undefined;
}
