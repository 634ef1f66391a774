import { checkSplit, type SplitCheck } from '../bigquery/split-check';
import { InputError } from '../format/input-error';
import { Refusal, TypeQuestion } from '../rewrites/refusal';
import type { SplitOptions } from '../rewrites/split/options';
import type { Summary } from '../rewrites/split/summary';
import { expensiveJoin } from '../rules/joins/expensive-join';
import { joinsArray, joinSitesAt, startOf } from '../semantics/joins/sites';
import type { Script } from '../semantics/script';
import { edited, type Edit } from '../syntax/edit';
import type { Range } from '../syntax/range';
import { adviceFor, SPILL_RULE } from './last-run';
import { splitsToNewFile, splitTargetIn, type SplitTarget } from './model-split';
import type { RewriteOffer } from './rewrites';
import type { Session } from './session';
import type { Source } from './source';
import { splitAt, splitChoicesAt, splitOfferAt, type SplitChoices, type SplitOffer } from './splits';
import { checkedTypes } from './stated-types';

/** Advice from the last run, if the join spilled in that run. */
export interface WithSplitAdvice {
  advice?: { chunks: number; isSkewed: boolean };
}

export type SplitResult =
  /** `text` is the whole file after the split. Without an `edit`, the script must go in a new file. */
  | { summary: Summary; text: string; edit?: Edit }
  | { refusal: { code: string; message: string; offset?: number } & Pick<RewriteOffer, 'question'> };

/** Splits a file's joins. Without a range, it takes the first join that can be split. */
export class FileSplits {
  constructor(
    private readonly session: Session,
    private readonly source: Source,
  ) {}

  /** With `isAtCursor`, it is fast enough for every cursor move. `fixes` names the rules whose findings a split can fix. */
  offerAt(
    range: Range,
    { isAtCursor = false } = {},
  ): (SplitOffer & WithSplitAdvice & { fixes: string[]; isNewFile: boolean }) | undefined {
    const context = this.source.bigQueryContext;
    const offer = context && splitOfferAt(this.source.script, range, isAtCursor);
    if (!offer) return undefined;
    const { offset } = offer;
    return {
      offset,
      refusal: context.model ? this.refusalOfModel({ start: offset, end: offset }, isAtCursor) : offer.refusal,
      advice: adviceFor(this.source.lastRuns, offset),
      fixes: [expensiveJoin.name, SPILL_RULE],
      isNewFile: splitsToNewFile(context),
    };
  }

  choicesAt(range: Range): SplitChoices & WithSplitAdvice {
    const { script } = this.source;
    const target = this.targetIn(script, range);
    const choices = splitChoicesAt(target.script, target.range);
    const [site] = target.script === script ? [] : joinSitesAt(script, range).filter(({ join }) => !joinsArray(join));
    const offset = site ? startOf(site.join) : choices.offset;
    return { ...choices, offset, advice: adviceFor(this.source.lastRuns, offset) };
  }

  async write(options: SplitOptions, range?: Range): Promise<SplitResult> {
    const { otherDialect } = this.source;
    if (otherDialect) return { refusal: { code: 'dialect', message: otherDialect } };
    this.source.requireValidText();
    const own = this.source.ownScript();
    let target: SplitTarget | undefined;
    try {
      target = this.targetIn(own, range);
      const pricePerTiB = this.session.settings.prices.perTiB;
      const types = checkedTypes(options.types, target.script.text);
      const { edit, summary } = await splitAt(target.script, target.range, { ...options, types, pricePerTiB });
      return { summary, text: edited(target.script.text, [edit]), edit: target.isNewFile ? undefined : edit };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const question = error instanceof TypeQuestion ? { question: { columns: error.columns, choices: error.choices } } : {};
      // An offset in a model's compiled SQL means nothing in the model's file.
      return {
        refusal: {
          code: error.code,
          message: error.message,
          offset: target?.script === own ? error.offset : undefined,
          ...question,
        },
      };
    }
  }

  /** Dry-runs the parts of the script that `write` returns. */
  async check(options: SplitOptions, range: Range, signal: AbortSignal): Promise<SplitCheck> {
    const [{ dryRuns }, stop] = this.session.online(signal);
    const { parameters, prices } = this.session.settings;
    const target = this.targetIn(this.source.ownScript(), range);
    return checkSplit(
      dryRuns,
      target.script,
      await splitAt(target.script, target.range, options),
      parameters,
      prices.perTiB,
      stop,
    );
  }

  private targetIn(script: Script, range: Range | undefined): SplitTarget {
    const { otherDialect, context = {}, catalog } = this.source;
    if (otherDialect) throw new InputError(otherDialect);
    return splitTargetIn(script, range, context, catalog);
  }

  /** A model's config can forbid a split, and a dbt model's join is split in its compiled SQL. */
  private refusalOfModel(atJoin: Range, isAtCursor: boolean): string | undefined {
    try {
      const { script, range } = this.targetIn(this.source.script, atJoin);
      return range && splitOfferAt(script, range, isAtCursor)?.refusal;
    } catch (error) {
      if (error instanceof Refusal) return error.message;
      throw error;
    }
  }
}
