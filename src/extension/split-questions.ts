import * as vscode from 'vscode';
import { chunksProblem, DEFAULT_CHUNKS } from '../format/chunks';
import { counted } from '../format/figures';
import { labelText } from '../format/plain-text';
import { formatPriced } from '../format/prices';
import { tablePathProblem } from '../format/table-path';
import type { EditorSplitChoices } from '../protocol/requests';
import type { SplitOptions } from '../rewrites/split/options';
import { withStatusBarProgress } from './client';
import { askForTypes } from './rewrite';
import { currentPrices } from './settings';

const TITLE = 'Split join into chunks';

/** One way to divide the join into chunks. */
interface Method {
  name: string;
  /** When it is a good choice, in terms of what users know about their data. */
  advice: string;
  options: SplitOptions;
  question?: NonNullable<EditorSplitChoices['byRange']>['question'];
}

type Item = vscode.QuickPickItem & { method?: Method };

/** Enter takes the recommended answer to each question, and Escape cancels. */
export async function askForSplitOptions(
  choices: EditorSplitChoices,
  isSkewed: boolean | undefined,
  bytesBilledWith: (options: SplitOptions) => Promise<number | undefined>,
): Promise<SplitOptions | undefined> {
  const { takesDestination, advice } = choices;
  const typed = takesDestination ? await askForDestination() : '';
  if (typed === undefined) return undefined;
  const destination = typed.trim() || undefined;
  const methods = methodsOf(choices, isSkewed ?? advice?.isSkewed);
  const suggested = advice?.chunks ?? DEFAULT_CHUNKS;
  const suggestion = advice
    ? `The last run of this query suggests ${counted(suggested, 'chunk')}.`
    : `${suggested} is a starting point. The script says what to change if a chunk is still too large.`;

  const itemFor = async (method: Method, index: number, chunks: number): Promise<Item> => {
    const bytes = await bytesBilledWith({ destination, chunks, ...method.options });
    const price = bytes ? [`bills at least ${formatPriced(bytes, currentPrices().perTiB)}`] : [];
    return {
      method,
      label: `${counted(chunks, 'chunk')} by ${method.name}`,
      description: [...(index === 0 ? ['Recommended'] : []), ...price].join(', '),
      detail: method.advice,
    };
  };
  for (let chunks: number | undefined = suggested; chunks !== undefined; chunks = await askForChunks(chunks)) {
    const count = chunks;
    const items = await withStatusBarProgress(
      'Pricing the split',
      Promise.all(methods.map((method, index) => itemFor(method, index, count))),
    );
    const picked = await vscode.window.showQuickPick<Item>(
      [...items, { label: 'Change the number of chunks…', detail: suggestion }],
      {
        title: takesDestination ? `${TITLE} (2/2)` : TITLE,
        placeHolder: 'Press Enter to preview the recommended split. Every choice gives the same result.',
        ignoreFocusOut: true,
      },
    );
    if (!picked) return undefined;
    const { method } = picked;
    if (!method) continue;
    const types = method.question ? await askForTypes(`${TITLE} by range`, method.question) : {};
    return types && { destination, chunks, ...method.options, types };
  }
  return undefined;
}

/** The recommended method comes first: the planner's default, or a split by rows where a key is known to be skewed. */
function methodsOf({ strategy, canBeByKey, byRange, inputs }: EditorSplitChoices, isSkewed = false): Method[] {
  const methods = inputs.map((bucket): Method => ({
    name: `rows of “${labelText(bucket, 40)}”`,
    advice: `${isSkewed ? 'Spreads a very frequent key over all chunks.' : `Best if “${labelText(bucket, 40)}” is the largest table.`} Each chunk reads the other tables again.`,
    options: { bucket },
  }));
  if (byRange)
    methods.push({
      name: 'range',
      advice: 'Each chunk reads only nearby rows. Avoid it if one value has most of the rows.',
      options: { strategy: 'range' },
      ...byRange,
    });
  if (canBeByKey)
    methods.push({
      name: 'join key',
      advice: 'Each chunk reads only its own keys. Avoid it if one key has most of the rows.',
      options: { strategy: 'key' },
    });
  // Inputs without an alias cannot be named in the options, but the planner can still split them.
  if (methods.length === 0) return [{ name: strategy, advice: 'This is the only way to split this join.', options: {} }];
  const preferred = isSkewed && inputs.length > 0 ? 'rows' : strategy;
  const isPreferred = ({ options }: Method): number => Number((options.strategy ?? 'rows') === preferred);
  return methods.sort((first, second) => isPreferred(second) - isPreferred(first));
}

function askForDestination(): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    title: `${TITLE} (1/2)`,
    prompt: 'To save the result in a new table, type its name. Leave this empty to return the rows, as the query does now.',
    placeHolder: 'dataset.table (optional)',
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() === '' ? undefined : tablePathProblem(text)),
  });
}

async function askForChunks(current: number): Promise<number | undefined> {
  const text = await vscode.window.showInputBox({
    title: 'Split join: number of chunks',
    prompt: 'With more chunks, each needs less memory, but the script can cost more.',
    value: String(current),
    ignoreFocusOut: true,
    validateInput: (typed) => chunksProblem(Number(typed)),
  });
  return text === undefined ? undefined : Number(text);
}
