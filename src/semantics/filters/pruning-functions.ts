import type { Expression, Node } from '../../syntax/tree';
import type { Semantics } from '../semantics';

const PRUNING_FORMATS = /^r?['"](%F|%Y-%m-%d|%Y%m%d)['"]$/i;
const HIDDEN = 'hidden';

/**
 * Returns the innermost function or operator around a partitioning column that BigQuery does not list as allowing pruning. The
 * list depends on the type: `TIMESTAMP_TRUNC` of a DATETIME is `DATETIME_TRUNC`, which is not listed. If the type matters and is
 * unknown, the function is assumed to allow pruning.
 */
export function hidingLayer(semantics: Semantics, layers: Node[], columnType: () => string | undefined): Node | undefined {
  // The type is looked up only if it matters, because that may read the repository's files.
  let typeOf = columnType;
  return layers.find((layer) => {
    const outcome = typeAfter(semantics, layer, typeOf);
    if (outcome !== undefined) typeOf = (): string => outcome;
    return outcome === HIDDEN;
  });
}

/** The time zone of a conversion, or the time of day that makes a date a DATETIME. Neither moves it by as much as a day. */
export function zoneOf(node: Node): Expression | undefined {
  return node.kind === 'call' && /^(DATE|DATETIME|TIMESTAMP)$/.test(node.name) && node.args.length === 2
    ? node.args[1]
    : undefined;
}

/** Returns the type after a function, `HIDDEN` if the function prevents pruning, or undefined if the type stays the same. */
function typeAfter(semantics: Semantics, node: Node, typeOf: () => string | undefined): string | undefined {
  const unless = (types: RegExp, result?: string): string | undefined => (types.test(typeOf() ?? '') ? HIDDEN : result);
  // A cast to the type that a value has is dropped.
  const toOwnType = (name: string): string => ((typeOf() ?? name) === name ? name : HIDDEN);
  if (node.kind === 'cast') {
    const { name } = node.type;
    return name === 'DATE' ? name : /^(DATETIME|TIMESTAMP)$/.test(name) ? toOwnType(name) : HIDDEN;
  }
  if (node.kind === 'extract')
    return node.part.word === 'DATE' ? 'DATE' : node.part.word === 'YEAR' ? unless(/DATETIME/, 'INT64') : HIDDEN;
  if (node.kind === 'binary' || node.kind === 'unary' || node.kind === 'case') return HIDDEN;
  if (node.kind !== 'call') return undefined;
  const {
    name,
    args: [format],
  } = node;
  const zone = zoneOf(node);
  if (zone && semantics.columnsIn(zone).length > 0) return HIDDEN;
  if (name === 'DATE') return node.args.length < 3 ? name : HIDDEN;
  if (name === 'TIMESTAMP') return toOwnType(name);
  if (/^(DATE|DATETIME|TIMESTAMP)_DIFF$/.test(name)) return 'INT64';
  if (/^DATE_(ADD|SUB|TRUNC)$/.test(name)) return unless(/DATETIME/);
  if (/^TIMESTAMP_(ADD|SUB|TRUNC)$/.test(name)) return unless(/DATE/);
  if (name === 'FORMAT_TIMESTAMP')
    return format?.kind !== 'literal' || PRUNING_FORMATS.test(semantics.textOf(format)) ? unless(/DATE/, 'STRING') : HIDDEN;
  // BigQuery puts a SQL function's body in place of its call, and that may prune.
  return name.includes('.') ? '' : HIDDEN;
}
