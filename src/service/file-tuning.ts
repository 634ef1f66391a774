import { splitLoopsIn, suggestedSizes } from '../bigquery/tune/loop';
import { loopKeysIn, loopsInFile, type FileLoop } from '../bigquery/tune/tried';
import { offerTuning, type TuningOffer } from '../bigquery/tuning';
import { InputError } from '../format/input-error';
import { readSqlText } from '../project/files';
import { COMPILE_COMMANDS, NEWER_SOURCE } from '../project/models/model';
import { readScript, type Script } from '../semantics/script';
import { hasTemplate } from '../syntax/lexer';
import { overlaps, type Range } from '../syntax/range';
import { sqlxBlock } from '../syntax/template/model';
import type { Session } from './session';
import type { Source } from './source';

/** Prepares the tuning of the split scripts in a file. Nothing here is billed. */
export class FileTuning {
  constructor(
    private readonly session: Session,
    private readonly source: Source,
  ) {}

  /** Returns the declarations of chunk size that can be tuned. There are none without a connection. */
  tunable(): Range[] {
    const loops = this.session.link ? loopsInFile(this.source.script) : [];
    return loops.map(({ loop: { declaration } }) => ({ start: declaration.start, end: declaration.end }));
  }

  sizesToTry(range: Range): { sizes: number[]; buckets: number } {
    this.session.requireNoTuning();
    const { loop } = loopAt(this.source.script, range);
    return { sizes: suggestedSizes(loop), buckets: loop.buckets };
  }

  /** What trials at these sizes would run and bill, for `Optimizer.tune`, and the key for `Optimizer.tunedEdit`. */
  async offer(range: Range, sizes: number[], signal: AbortSignal): Promise<TuningOffer & { key: string }> {
    const [{ dryRuns }, stop] = this.session.online(signal);
    this.source.requireSendable();
    const { context } = this.source;
    const file = this.source.ownScript();
    const own = loopAt(file, range);
    const key = loopKeysIn(file)[own.index] ?? '';
    const isSqlx = own.script !== file || context?.model?.tool === 'dataform' || sqlxBlock(file, 'config');
    const { script, loop } = isSqlx && hasTemplate(own.script.text) ? await this.compiled(own, key) : own;
    const offer = await offerTuning(dryRuns, script, loop, sizes, this.session.settings.parameters, stop);
    return { ...offer, size: own.loop.size, key };
  }

  /** The same loop in a SQLX file's compiled SQL. */
  private async compiled({ loop: own, index }: FileLoop & { index: number }, key: string): Promise<FileLoop> {
    const { path, context, catalog } = this.source;
    const { compiledSql, staleness } = context?.model ?? {};
    const refusal = (reason: string): InputError =>
      new InputError(`${reason}. Save the file and run ${COMPILE_COMMANDS.dataform}.`);
    if (path === undefined || compiledSql === undefined) throw refusal('A SQLX file is tuned from its compiled SQL');
    if (staleness) throw refusal(staleness);
    // The compiled SQL comes from the saved file, so check that the saved file has this script too.
    if (!loopKeysIn(readScript((await readSqlText(path)).text)).includes(key)) throw refusal(NEWER_SOURCE);
    const script = readScript(compiledSql, catalog);
    const loop = splitLoopsIn(script)[index];
    if (loop?.names.size !== own.names.size || loop.buckets !== own.buckets)
      throw refusal('The compiled SQL does not have this script');
    return { script, loop };
  }
}

function loopAt(file: Script, range: Range): FileLoop & { index: number } {
  const loops = loopsInFile(file);
  const index = loops.length === 1 ? 0 : loops.findIndex(({ loop }) => overlaps(loop.block, range));
  const found = loops[index];
  if (!found) throw new InputError('Put the cursor in a script that Split Join wrote.');
  return { ...found, index };
}
