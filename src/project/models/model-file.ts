import { existsSync } from 'node:fs';
import path from 'node:path';
import type { ModelFile } from '../../catalog/metadata';
import { addTo, lazily } from '../../format/collections';
import { modelNamedBy } from '../../syntax/template/model';
import type { Texts } from '../repository/texts';

const MACRO = /\{%[-+]?\s*macro\s+(?:(?:bigquery|default)__)?(\w+)[^]*?\{%[-+]?\s*endmacro\s*[-+]?%\}/g;
const REF_OR_COMMENT =
  /--.*|\/\*[^]*?\*\/|\{#[^]*?#\}|(\{\{-?\s*ref\s*\([^{}]*\}\}|\$\{\s*(?:ctx\.)?ref\s*\((?:[^{}]|\{[^{}]*\})*\})/g;

/** What a project knows about one of its models' files. */
export type ProjectFacts = Partial<Omit<ModelFile, 'name' | 'extension'>>;

/** Without a project, only the file's folder is known. */
export function modelFileOf(file: string, project?: ProjectFacts): ModelFile {
  const { dir, name, ext: extension } = path.parse(file);
  return {
    name,
    extension,
    isTaken: (other) => existsSync(path.join(dir, other + extension)) || project?.isTaken?.(other) === true,
    inheritedBy: (other) => project?.inheritedBy?.(other),
    ownSettings: () => project?.ownSettings?.() ?? {},
    isVersioned: () => project?.isVersioned?.() === true,
    hasOtherWarehouses: () => project?.hasOtherWarehouses?.() === true,
    macro: (macro) => project?.macro?.(macro),
    readers: () => project?.readers?.() ?? new Map<string, number>(),
    readerAt: (reader) => project?.readerAt?.(reader),
  };
}

/** Returns a lookup of a macro's text, including its variants for BigQuery. The files are read on first use. */
export function macrosIn(files: string[], texts: Texts): (name: string) => string | undefined {
  const index = lazily(() => {
    const macros = new Map<string, string[]>();
    for (const file of files) for (const [text, name = ''] of (texts.peek(file) ?? '').matchAll(MACRO)) addTo(macros, name, text);
    return macros;
  });
  return (name) => index().get(name)?.join('\n');
}

/** Returns a lookup of how many `ref`s to a name each model has. The files are scanned on first use. */
export function readersIn(root: string, files: Set<string>, texts: Texts): (name: string) => Map<string, number> {
  const index = lazily(() => {
    const readers = new Map<string | undefined, string[]>();
    for (const file of files)
      for (const [, ref] of (texts.peek(path.join(root, file)) ?? '').matchAll(REF_OR_COMMENT))
        if (ref) addTo(readers, modelNamedBy(ref), file);
    return readers;
  });
  return (name) => {
    const counts = new Map<string, number>();
    for (const file of index().get(name) ?? []) counts.set(file, (counts.get(file) ?? 0) + 1);
    return counts;
  };
}
