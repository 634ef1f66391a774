const NODE_NAME = /^(?:AST|Resolved)(\w+)Proto$/;

/**
 * One of the engine's messages as plain data. A node of a syntax tree or a resolved tree gets its `kind` and its
 * inherited fields, and loses its wrappers. With the `source`, as bytes, it also gets `start`, `end` and `text`.
 */
export function plain(message, source?) {
  const prototype = source && {
    source,
    get text() {
      return source.toString('utf8', this.start, this.end);
    },
  };

  function convert(value, type) {
    if (Array.isArray(value)) return value.map((each) => convert(each, type));
    if (type?.valuesById) return type.valuesById[value];
    if (!type) return value?.low === undefined ? value : value.toString();
    if (type.name.startsWith('Any')) {
      const [key] = Object.keys(value);
      return convert(value[key], type.fields[key].resolvedType);
    }
    const kind = NODE_NAME.exec(type.name)?.[1];
    return fill(kind ? Object.assign(prototype ? Object.create(prototype) : {}, { kind }) : {}, value, type);
  }

  function fill(node, value, type) {
    for (const key of Object.keys(value)) {
      const { resolvedType, map } = type.fields[key];
      if (key === 'parent') fill(node, value.parent, resolvedType);
      else if (key === 'parseLocationRange') [node.start, node.end] = [value[key].start, value[key].end];
      else if (!map) node[key] = convert(value[key], resolvedType);
    }
    return node;
  }

  return convert(message, message.$type);
}

const DATA_FIELDS = new Set(['type', 'signature', 'columnList']);
const indexes = new WeakMap();

/** The nodes of a kind, at or under `root`. */
export function findAll(root, kind) {
  if (!indexes.has(root)) indexes.set(root, indexByKind(root, new Map()));
  return indexes.get(root).get(kind) ?? [];
}

function indexByKind(node, index) {
  if (index.has(node.kind)) index.get(node.kind).push(node);
  else if (node.kind) index.set(node.kind, [node]);
  for (const key of Object.keys(node)) {
    const child = node[key];
    if ((child?.kind || Array.isArray(child)) && !DATA_FIELDS.has(key)) indexByKind(child, index);
  }
  return index;
}

/** The identifiers of a path, as written: `p.d.t` in one pair of backticks is one. */
export function namesOf(path) {
  return path.names.map(({ idString }) => idString);
}

/** A node's text, with edits whose offsets are the tree's. */
export function editedText({ source, start, end }, edits) {
  let [text, position] = ['', start];
  for (const edit of edits.toSorted((first, second) => first.start - second.start || first.end - second.end)) {
    if (edit.start < position || edit.end > end) continue;
    text += source.toString('utf8', position, edit.start) + edit.text;
    position = edit.end;
  }
  return text + source.toString('utf8', position, end);
}
