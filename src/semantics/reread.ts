import type { Catalog } from '../catalog/metadata';
import { memoized } from '../format/collections';
import { wordSet } from '../syntax/keywords';
import { hasTemplate, lex, type Token } from '../syntax/lexer';
import { refusalOf } from '../syntax/parsed-text';
import { Cursor } from '../syntax/parser/cursor';
import { parseStatements } from '../syntax/parser/statement';
import { firstFrom, type Range } from '../syntax/range';
import { inputsOf, isDynamic, isOfModel, readScript, type Script, type Unit } from './script';
import type { Statement } from '../syntax/tree';
import { tableKeyOf, unitsOf } from './units';

/** A statement that opens with one of these ends at its `;`, however broken it is. */
const SELF_CONTAINED = wordSet('SELECT WITH FROM INSERT UPDATE DELETE MERGE SET');

/** If an edit touches more than this share of a text, parsing all of it is faster than fitting the new part in. */
const LARGEST_SHARE = 0.8;

/**
 * The same as `readScript`, but it reads only the statements that an edit touched, and moves those after them. It takes
 * over the nodes of `previous`, which must not be used again.
 */
export function rereadScript(previous: Script, text: string, catalog: Catalog): Script {
  return withEdit(previous, text, catalog) ?? readScript(text, catalog);
}

/** Collects the ranges that the first edit will have to move, so that the edit is fast. */
export function prepareForEdits({ units, text, isTemplate }: Script): void {
  if (!isTemplate) for (const unit of units) if (!isMostOf(text, unit.statement)) rangesOf(unit);
}

function isMostOf(text: string, { start, end }: Range): boolean {
  return end - start > text.length * LARGEST_SHARE;
}

/** Returns undefined if the edit may change how other statements are read. */
function withEdit(previous: Script, text: string, catalog: Catalog): Script | undefined {
  if (
    previous.isTemplate ||
    previous.placeholders ||
    hasTemplate(text) ||
    hasTemplate(previous.text) ||
    refusalOf(text) ||
    refusalOf(previous.text)
  )
    return undefined;
  const shift = text.length - previous.text.length;
  const site = siteOf(previous, previous.statements, differenceOf(previous.text, text), true);
  if (!site || isMostOf(previous.text, site.region)) return undefined;
  const { list, from, to, region } = site;
  const indexOf = (pieces: Range[], offset: number): number => firstFrom(pieces, offset, ({ start }) => start);
  const [first, last] = [indexOf(previous.tokens, region.start), indexOf(previous.tokens, region.end)];
  // An unclosed quote, comment or brace may be closed far away.
  const isOpen = ({ kind, key }: Token): boolean => kind === 'invalid' || key === '{';
  if (previous.tokens.some((token, index) => isOpen(token) && (index < first || index >= last))) return undefined;

  // A name cut from the text would keep that whole version of it in memory.
  const part = structuredClone(text.slice(region.start, region.end + shift));
  const lexed = lex(part);
  const tokens = lexed.tokens.slice(0, -1);
  const isClosed = region.end === previous.text.length || (tokens.at(-1)?.key === ';' && tokens.at(-1)?.end === part.length);
  if (!isClosed || lexed.tags.length > 0 || lexed.placeholders || tokens.some(isOpen)) return undefined;
  const statements = parseStatements(new Cursor(part, tokens), [], () => list === previous.statements && !isOfModel(catalog));
  const [before, after] = [definitionsIn(list.slice(from, to), previous.tokens), definitionsIn(statements, tokens)];
  if (before === undefined || before !== after || statements.length === 0) return undefined;

  for (const range of new Set([...rangesIn([statements], true), ...tokens, ...lexed.comments])) moveBy(range, region.start);

  const move = (range: Range): void => {
    if (range.start >= region.end) range.start += shift;
    if (range.end >= region.end) range.end += shift;
  };
  const kept = previous.units.filter(({ statement: { start } }) => start < region.start || start >= region.end);
  for (const unit of kept) if (unit.statement.end >= region.end) rangesOf(unit).forEach(move);
  const replaced = <Piece extends Range>(pieces: Piece[], fresh: Piece[]): Piece[] => {
    const [start, end] = [indexOf(pieces, region.start), indexOf(pieces, region.end)];
    for (let index = end; index < pieces.length; index++) moveBy(pieces[index] as Range, shift);
    return pieces.slice(0, start).concat(fresh, pieces.slice(end));
  };
  // A long paste has more statements than one call takes as arguments.
  for (const statement of statements.concat(list.splice(from).slice(to - from))) list.push(statement);
  return {
    ...previous,
    text,
    tokens: replaced(previous.tokens, tokens),
    comments: replaced(previous.comments, lexed.comments),
    ...unitsOf(text, previous.statements, catalog, [], new Map(kept.map((unit) => [unit.statement, unit]))),
  };
}

/** The part of the old text that the new one does not share. */
function differenceOf(before: string, after: string): Range {
  // Comparing slices is far quicker than comparing characters.
  const longest = (most: number, isShared: (length: number) => boolean): number => {
    let [low, high] = [0, most];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (isShared(middle)) low = middle;
      else high = middle - 1;
    }
    return low;
  };
  const most = Math.min(before.length, after.length);
  const start = longest(most, (length) => before.slice(0, length) === after.slice(0, length));
  return { start, end: before.length - longest(most - start, (length) => before.slice(-length) === after.slice(-length)) };
}

interface Site {
  list: Statement[];
  from: number;
  to: number;
  /** From the end of a `;` to the end of another, or to an end of the text. */
  region: Range;
}

/** Returns the statements around a change, in the innermost block that contains it. */
function siteOf(script: Script, list: Statement[], change: Range, isTopLevel: boolean): Site | undefined {
  const { tokens, text } = script;
  const endOf = (statement: Statement): number => {
    const next = tokens[firstFrom(tokens, statement.end, ({ start }) => start)];
    return next?.key === ';' ? next.end : NaN;
  };
  const indexAt = (offset: number): number => firstFrom(list, offset + 1, (statement) => endOf(statement) || statement.end + 1);
  const from = Math.min(indexAt(change.start), list.length - 1);
  const to = Math.min(indexAt(change.end) + 1, list.length);
  const [before, first, last] = [list[from - 1], list[from], list[to - 1]];
  if (!first || !last) return undefined;
  if (first === last && first.kind === 'compound' && !first.problem) {
    const body = first.bodies.find(({ start, end }) => start < change.start && change.end < end);
    const inner = body && siteOf(script, body.statements, change, false);
    if (inner) return inner;
  }
  const start = before ? endOf(before) : isTopLevel ? 0 : first.start;
  const end = isTopLevel && to === list.length ? text.length : endOf(last);
  const holdsChange =
    (start < change.start || (start === change.start && (before ?? isTopLevel))) &&
    (change.end < end || (isTopLevel && end === text.length));
  return holdsChange ? { list, from, to, region: { start, end } } : undefined;
}

/** Describes what statements define for the others, as text to compare. Returns undefined if it is unclear where they end. */
function definitionsIn(statements: Statement[], tokens: Token[]): string | undefined {
  const parts = statements.map((statement): string | undefined => {
    switch (statement.kind) {
      case 'unread':
        return SELF_CONTAINED.has(tokens[firstFrom(tokens, statement.start, ({ start }) => start)]?.key ?? '') ? '' : undefined;
      case 'compound':
        return statement.problem
          ? undefined
          : definitionsIn(
              statement.bodies.flatMap((body) => body.statements),
              tokens,
            );
      case 'declare':
        return `variables ${statement.variables.map(({ key }) => key).join()};`;
      case 'create-table':
        return `table ${tableKeyOf(statement.target)} ${String(statement.temporary)};`;
      case 'create-view':
        return `view ${tableKeyOf(statement.target)};`;
      case 'opaque':
        // Any of its words may name a table that it changes.
        return /^(DROP|TRUNCATE)$/.test(statement.verb) ? '' : undefined;
      case 'command':
        return isDynamic(statement) ? 'dynamic;' : '';
      case 'create-function':
        return `function ${tableKeyOf(statement.target)} ${statement.form} ${String(statement.temporary)} ${statement.body ? 'SQL' : (statement.language ?? '')};`;
      default:
        return statement.kind === 'transaction' ? `${statement.action};` : '';
    }
  });
  return parts.includes(undefined) ? undefined : parts.join('');
}

/** Every range of a statement itself: its nodes, and those that resolving it made. The statements inside are units of their own. */
const rangesOf = memoized((unit: Unit): Range[] => {
  const arrays = inputsOf(unit).flatMap(({ array }) => array ?? []);
  return rangesIn([unit.statement, arrays, unit.resolution.problems], false);
});

function rangesIn(roots: object[], entersBodies: boolean): Range[] {
  const reached = new Set(roots);
  for (const value of reached) {
    if (!entersBodies && 'kind' in value && value.kind === 'body') continue;
    const inside: unknown[] = Array.isArray(value) ? value : Object.values(value);
    for (const inner of inside) if (typeof inner === 'object' && inner !== null) reached.add(inner);
  }
  return [...reached].filter((value): value is Range => 'start' in value);
}

function moveBy(range: Range, distance: number): void {
  range.start += distance;
  range.end += distance;
}
