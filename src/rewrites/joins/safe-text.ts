import { listedUpTo } from '../../format/figures';
import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { MOMENTS, NUMBERS } from '../../semantics/types/type';
import { replacing, type Edit } from '../../syntax/edit';
import { unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Binary, Call, Expression, Node } from '../../syntax/tree';
import { childrenOf, findAll } from '../../syntax/walk';
import type { Writer } from '../../syntax/writer';
import { refuse } from '../refusal';

/** These functions never raise an error, or do not accept `SAFE.`. */
const NEVER_FAILS =
  /^(IF|IFNULL|NULLIF|COALESCE|GREATEST|LEAST|LOWER|UPPER|[LR]?TRIM|CONCAT|LENGTH|STARTS_WITH|ENDS_WITH|TO_HEX|MD5|SHA\d+|FARM_FINGERPRINT|IEEE_DIVIDE|CURRENT_\w+|UNIX_\w+|(NET\.)?SAFE_\w+|OFFSET|ORDINAL|ST_(DISTANCE|DWITHIN|INTERSECTS|CONTAINS|WITHIN|COVERS|COVEREDBY|EQUALS|TOUCHES))$/;
const OPERATORS: Record<string, string | undefined> = {
  '+': 'SAFE_ADD',
  '-': 'SAFE_SUBTRACT',
  '*': 'SAFE_MULTIPLY',
  '/': 'SAFE_DIVIDE',
};
const MAX_DEPTH = 200;

/**
 * Copies the user's expressions for use before their join, where they run on rows that a key or a filter used to remove. The
 * copy returns NULL where the original would raise an error.
 */
export class SafeText {
  constructor(
    private readonly semantics: Semantics,
    private readonly writer: Writer,
    private readonly types: Types,
    /** Edits that are applied to every copy, such as other names for the columns. */
    private readonly edits: Edit[] = [],
    /** Collects assumptions about the parts that have no safe form. */
    readonly assumes = new Set<string>(),
  ) {}

  /** Returns a copy that can be used as an operand. `type` is the type that it is compared as, if the caller knows it. */
  of(expression: Expression, type?: string): string {
    const inner = unparenthesized(expression);
    if (this.semantics.hasRandom(inner))
      refuse('unrepeatable', `${this.semantics.quote(inner)} would be evaluated twice, and may return different values.`);
    for (const assumption of assumedOfVariables(this.semantics, inner)) this.assumes.add(assumption);
    const edits = this.editsIn(inner, type, 0);
    const text = this.copy(inner, edits);
    const isCallNow = edits.some(({ start, end }) => start === inner.start && end === inner.end);
    return isCallNow || !/^(binary|unary|logical|is|between|in|template)$/.test(inner.kind) ? text : `(${text})`;
  }

  /** Returns a copy that can be used as a term of an `AND`. */
  ofTerm(term: Expression): string {
    const text = this.of(term);
    return /^(binary|is|between|in)$/.test(unparenthesized(term).kind) ? text.slice(1, -1) : text;
  }

  /** Whether an expression may raise an error, outside the parts that this one edits. */
  mayRaise(expression: Expression): boolean {
    const safe = new SafeText(this.semantics, this.writer, this.types, this.edits);
    const text = this.copy(unparenthesized(expression), []);
    return ![text, `(${text})`].includes(safe.of(expression)) || safe.assumes.size > 0;
  }

  /** Returns a `SafeText` that applies `edits` to its copies, and shares this one's assumptions. */
  editing(edits: Edit[]): SafeText {
    return new SafeText(this.semantics, this.writer, this.types, edits, this.assumes);
  }

  private copy(node: Node, edits: Edit[]): string {
    return this.writer.copy(node, [...edits, ...this.edits]);
  }

  private editsIn(node: Node, hint: string | undefined, depth: number): Edit[] {
    const { semantics, writer } = this;
    if (depth > MAX_DEPTH) refuse('query-shape', 'An expression of the join is nested too deeply.');
    if (this.edits.some((edit) => contains(edit, node))) return [];
    const within = (child: Node, type?: string): Edit[] => this.editsIn(child, type, depth + 1);
    const textOf = (child: Node, type?: string): string => this.copy(child, within(child, type));
    const below = (type?: string): Edit[] => childrenOf(node).flatMap((child) => within(child, type));
    const prefixed = (prefix: string, type?: string): Edit[] => [
      replacing(node, writer.keyword(prefix) + this.copy(node, below(type))),
    ];
    switch (node.kind) {
      case 'parenthesized':
        return below(hint);
      case 'subquery':
        return this.unguarded(node, []);
      case 'interval':
        return below('INT64');
      case 'cast':
        return node.safe ? below() : prefixed('SAFE_');
      case 'call':
        if (/^(IFERROR|ISERROR|NULLIFERROR)$/.test(node.name)) return [];
        if (node.name === 'ERROR') return [replacing(node, writer.keyword('NULL'))];
        if (semantics.traitsOf(node).isUserDefined) {
          this.assumes.add(
            `${semantics.quote(node.nameRange)} always returns the same value for the same arguments, and does not fail on any row of its input.`,
          );
          return below();
        }
        return this.mayFail(node)
          ? prefixed('SAFE.')
          : below(/^(IFNULL|COALESCE|GREATEST|LEAST)$/.test(node.name) ? hint : undefined);
      case 'subscript': {
        const { operand, index } = node;
        const position = index.kind === 'call' && /^(SAFE_)?(OFFSET|ORDINAL)$/.test(index.name) ? index : undefined;
        if (position)
          return position.name.startsWith('SAFE_')
            ? below()
            : [...within(operand), replacing(index, writer.keyword('SAFE_') + textOf(index))];
        const type = this.types.of(operand)?.name;
        if (type === 'ARRAY') return [...within(operand), replacing(index, writer.sql`SAFE_OFFSET(${textOf(index, 'INT64')})`)];
        return type === 'JSON' || type === 'STRUCT' ? below() : this.unguarded(node, below());
      }
      case 'extract': {
        const { part, operand, timeZone } = node;
        if (!timeZone || part.word !== 'DATE')
          return timeZone && semantics.columnsIn(timeZone).length > 0 ? this.unguarded(node, below()) : below();
        return [replacing(node, writer.sql`SAFE.DATE(${textOf(operand)}, ${textOf(timeZone)})`)];
      }
      case 'unary':
        if (node.operator !== '-' || node.operand.kind === 'literal') return below();
        return [replacing(node, writer.sql`SAFE_NEGATE(${textOf(node.operand, 'NUMBER')})`)];
      case 'binary': {
        // A shift fails for a negative count.
        if (/^(<<|>>)$/.test(node.operator) && node.right.kind !== 'literal')
          return [
            ...within(node.left, 'INT64'),
            replacing(node.right, writer.sql`GREATEST(${textOf(unparenthesized(node.right), 'INT64')}, 0)`),
          ];
        const text = OPERATORS[node.operator] && this.arithmeticOf(node, this.types.of(node)?.name ?? hint, textOf);
        return text ? [replacing(node, text)] : OPERATORS[node.operator] ? this.unguarded(node, below()) : below();
      }
      default:
        return below();
    }
  }

  private mayFail(call: Call): boolean {
    const [value, another] = call.args;
    const isConversion = MOMENTS.includes(call.name) && value && !another && MOMENTS.includes(this.types.of(value)?.name ?? '');
    const isSafe = /^safe\s*\./i.test(this.semantics.textOf(call));
    return (
      !NEVER_FAILS.test(call.name) &&
      !(isConversion && call.name === 'DATE') &&
      !isSafe &&
      this.semantics.columnsIn(call).length > 0
    );
  }

  /** `+` adds numbers, days and intervals, each with a safe form of its own. */
  private arithmeticOf(
    node: Binary,
    type: string | undefined,
    textOf: (child: Node, type?: string) => string,
  ): string | undefined {
    const { sql } = this.writer;
    const { operator } = node;
    const isLength = (operand: Expression): boolean => /^(INT64|INTERVAL)$/.test(this.types.of(operand)?.name ?? '');
    const isTurned = operator === '+' && MOMENTS.includes(type ?? '') && isLength(node.left);
    const [left, right] = isTurned ? [node.right, node.left] : [node.left, node.right];
    const [interval, verb] = [unparenthesized(right), operator === '+' ? 'ADD' : 'SUB'];
    const types = [left, right].map((operand) => this.types.of(operand)?.name);
    if (this.semantics.columnsIn(node).length === 0) return `(${this.copy(node, [])})`;
    if (interval.kind === 'interval' && /^[-+]$/.test(operator)) {
      const family = type === 'TIMESTAMP' ? type : MOMENTS.includes(type ?? '') ? 'DATETIME' : undefined;
      const isPlain =
        /^((MICRO|MILLI)?SECOND|MINUTE|HOUR|DAY)$/.test(interval.part) ||
        (family === 'DATETIME' && /^(WEEK|MONTH|QUARTER|YEAR)$/.test(interval.part));
      const isCount = this.types.of(interval.operand)?.name !== 'STRING';
      // Given a DATE, `DATETIME_ADD` would add to a date.
      const moment = family === 'DATETIME' && types[0] !== family ? sql`DATETIME(${textOf(left, family)})` : textOf(left, family);
      return family && isPlain && isCount
        ? sql`SAFE.${this.writer.keyword(`${family}_${verb}`)}(${moment}, ${textOf(interval)})`
        : undefined;
    }
    if (types.includes('INTERVAL')) return undefined;
    if (MOMENTS.includes(type ?? '') && types[1] === 'INT64')
      return sql`SAFE.${this.writer.keyword(`DATE_${verb}`)}(${textOf(left, 'DATE')}, INTERVAL ${textOf(right, 'INT64')} DAY)`;
    const isNumber = [...NUMBERS, 'NUMBER'].includes(type ?? '') || /^[*/]$/.test(operator);
    return isNumber
      ? `${this.writer.keyword(OPERATORS[operator] ?? '')}(${textOf(left, 'NUMBER')}, ${textOf(right, 'NUMBER')})`
      : undefined;
  }

  private unguarded(node: Expression, edits: Edit[]): Edit[] {
    this.assumes.add(`${this.semantics.quote(node)} does not fail on any row of its input, including rows that match nothing.`);
    return edits;
  }
}

/** Returns the divisions, conversions and array positions, which fail on some values. */
export function failingPartsOf(semantics: Semantics, root: Node): Node[] {
  return [
    ...findAll(root, 'binary').filter(({ operator }) => operator === '/'),
    ...findAll(root, 'call').filter(({ name }) => /^(DIV|MOD|ERROR|PARSE_\w+|LN|LOG\d*|SQRT)$/.test(name)),
    ...findAll(root, 'cast').filter(({ type }) => type.name !== 'STRING'),
    ...findAll(root, 'subscript').filter(({ index }) => index.kind === 'call' && /^(OFFSET|ORDINAL)$/.test(index.name)),
  ].filter((part) => !/^SAFE[._]/i.test(semantics.textOf(part)) || part.kind === 'binary');
}

/** For SQL that moves before its statement, where it runs in full although the statement may have skipped it. */
export function assumedOfEarlyRun(semantics: Semantics, moved: Node[]): string[] {
  const parts = moved.flatMap((node) => failingPartsOf(semantics, node));
  const failing = parts.filter((part) => part.kind === 'call' || semantics.columnsIn(part).length > 0);
  const names = [...new Set(failing.map((part) => semantics.quote(part)))];
  return names.length > 0
    ? [`No row causes an error in ${listedUpTo(2, names)}. This SQL now runs first, also for rows that the statement skipped.`]
    : [];
}

/** A column hides a variable of the same name, but a copy of the expression may be placed where that column is not in scope. */
export function assumedOfVariables(semantics: Semantics, copied: Expression): string[] {
  return semantics
    .usesIn(copied)
    .filter(({ kind, owner }) => kind === 'variable' && owner.inputs.length > 0)
    .map(({ name }) => `${semantics.quote(name)} refers to the variable, and no joined table has a column of that name.`);
}
