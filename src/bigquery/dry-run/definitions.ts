import { addTo } from '../../format/collections';
import { isDynamic, tokensIn, type Script, type Unit } from '../../semantics/script';
import { filledBy } from '../../semantics/targets';
import { isLoop } from '../../semantics/units';
import { contains, textOf } from '../../syntax/range';
import type { CreateFunction, Declare, Expression, Node, Statement, TableName } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';

/** Matches the names that a statement defines, in its tokens joined by spaces. */
const DEFINED_NAMES =
  /\b(?:TABLE(?! FUNCTION)|VIEW|FUNCTION|MODEL|SCHEMA|DECLARE|RENAME TO) (?:IF (?:NOT )?EXISTS )?([^\s(]+(?: [.,-] [^\s(]+)*)/gi;

/** What the statements of a script define for those after them: variables, temporary functions and other objects. */
export class Definitions {
  private readonly writers = new Map<string, Unit[]>();
  private readonly functions = new Map<string, CreateFunction[]>();
  /** The offset of the first statement that writes rows to each permanent table. */
  private readonly filled = new Map<string, number>();
  /** Where DDL first names each word. */
  private readonly described = new Map<string, number>();
  /** Where a statement with a syntax error first defines each name. */
  private readonly namedByUnread = new Map<string, number>();
  private readonly unitsByStatement: Map<Statement, Unit>;
  /** Where the first statement of unknown effect is. */
  private firstUnknown = Infinity;
  /** Where the script first changes the default dataset. */
  readonly datasetChange: number;

  constructor(readonly script: Script) {
    const { units, text } = script;
    this.unitsByStatement = new Map(units.map((unit) => [unit.statement, unit]));
    for (const unit of units) this.add(unit);
    const change = units.find(
      ({ statement }) => statement.kind === 'command' && /^SET\s+@@dataset_/i.test(textOf(text, statement)),
    );
    this.datasetChange = change?.statement.start ?? Infinity;
  }

  private add(unit: Unit): void {
    const { statement } = unit;
    for (const key of this.variablesWrittenBy(statement)) addTo(this.writers, key, unit);
    const target = statement.kind === 'create-table' && statement.temporary ? undefined : filledBy(statement);
    if (target && !this.filled.has(shortNameOf(target))) this.filled.set(shortNameOf(target), statement.start);
    if (statement.kind === 'create-function' && statement.temporary) {
      addTo(this.functions, statement.target.parts.join('.').toUpperCase(), statement);
    } else if (statement.kind === 'opaque' || statement.kind.startsWith('create-')) {
      const words =
        'target' in statement && 'parts' in statement.target ? statement.target.parts.slice(-1) : this.wordsOf(statement);
      for (const word of words)
        if (!this.described.has(word.toLowerCase())) this.described.set(word.toLowerCase(), statement.start);
    } else if (statement.kind === 'unread') {
      this.addUnread(statement);
    } else if (isDynamic(statement)) {
      this.firstUnknown = Math.min(this.firstUnknown, statement.start);
    }
  }

  /** A statement with a syntax error hides a later error only if the later statement uses a name that it would have defined. */
  private addUnread(statement: Statement): void {
    const text = tokensIn(this.script, statement)
      .map((token) => textOf(this.script.text, token))
      .join(' ');
    const names = [...text.matchAll(DEFINED_NAMES)].flatMap(([, listed = '']) => listed.split(','));
    for (const name of names) {
      const word = /\w+(?=\W*$)/.exec(name)?.[0].toLowerCase() ?? '';
      if (!this.namedByUnread.has(word)) this.namedByUnread.set(word, statement.start);
    }
    if (/\b(CALL|EXECUTE)\b/i.test(text) || (names.length === 0 && /^(CREATE|ALTER|DROP|DECLARE)\b/i.test(text)))
      this.firstUnknown = Math.min(this.firstUnknown, statement.start);
  }

  /** A procedure or dynamic SQL may write to any variable that it names. */
  private variablesWrittenBy(statement: Statement): string[] {
    if (statement.kind === 'declare') return statement.variables.map(({ key }) => key);
    if (isDynamic(statement)) return this.wordsOf(statement);
    const target = statement.kind === 'command' && statement.verb === 'SET' ? statement.operands[0] : undefined;
    return target ? findAll(target, 'path').map(({ parts }) => parts[0].key) : [];
  }

  private wordsOf(node: Node): string[] {
    return tokensIn(this.script, node).flatMap((token) => textOf(this.script.text, token).toLowerCase().match(/\w+/g) ?? []);
  }

  unitOf(statement: Statement): Unit | undefined {
    return this.unitsByStatement.get(statement);
  }

  /** Returns true if an earlier statement may create or alter one of these objects, so that its current state proves nothing. */
  mayChangeBefore({ start }: Statement, names: string[]): boolean {
    return this.firstUnknown < start || names.some((name) => (this.described.get(name.toLowerCase()) ?? Infinity) < start);
  }

  mayNeedUnread(nodes: Node[]): boolean {
    const needs = (node: Node): boolean =>
      this.wordsOf(node).some((word) => (this.namedByUnread.get(word) ?? Infinity) < node.start);
    return this.namedByUnread.size > 0 && nodes.some(needs);
  }

  isFilledBefore({ start }: Statement, table: TableName): boolean {
    return (this.filled.get(shortNameOf(table)) ?? Infinity) < start;
  }

  /** The temporary functions that some nodes call, directly or through each other, in the order of the file. */
  functionsFor(roots: Node[], { start }: Statement): CreateFunction[] {
    const reached = new Set<Node>(roots);
    const found: CreateFunction[] = [];
    for (const node of reached) {
      for (const { name } of findAll(node, 'call')) {
        const called = this.functions.get(name)?.findLast((definition) => definition.start < start);
        if (!called || reached.has(called)) continue;
        reached.add(called);
        found.push(called);
      }
    }
    return found.sort((first, second) => first.start - second.start);
  }

  /** Returns undefined for a procedure's parameter, the variable of a `FOR`, or a name that is not a variable. */
  declarationOf(key: string, at: Unit): Declare | undefined {
    const isVisible = ({ statement, ancestors }: Unit): boolean =>
      statement.kind === 'declare' &&
      statement.start < at.statement.start &&
      ancestors.every((block) => at.ancestors.includes(block));
    return this.writers.get(key)?.findLast(isVisible)?.statement as Declare | undefined;
  }

  /** The statements that may have given a variable its value, from its declaration on. In a loop, later ones count too. */
  writersOf(key: string, at: Unit, isFirstPass: boolean): Unit[] {
    const from = this.declarationOf(key, at)?.start ?? Infinity;
    const loop = isFirstPass ? undefined : at.ancestors.find((block) => isLoop(block) && block.start > from);
    return (this.writers.get(key) ?? []).filter(
      ({ statement }) => statement.start >= from && (statement.start < at.statement.start || (loop && contains(loop, statement))),
    );
  }
}

function shortNameOf({ parts }: TableName): string {
  return parts.slice(-2).join('.');
}

/** Returns the value that a `DECLARE` or a plain `SET` assigns to a variable. */
export function valueGivenBy(statement: Statement): Expression | undefined {
  if (statement.kind === 'declare') return statement.value;
  const [target, value] = statement.kind === 'command' && statement.verb === 'SET' ? statement.operands : [];
  return target?.kind === 'path' && target.parts.length === 1 && value?.kind !== 'query' ? value : undefined;
}
