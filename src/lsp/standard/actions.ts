import {
  CodeActionKind,
  LSPErrorCodes,
  ResponseError,
  type CodeAction,
  type CodeActionParams,
  type WorkspaceEdit,
} from 'vscode-languageserver/node';
import { InputError } from '../../format/input-error';
import { withQuotes } from '../../format/plain-text';
import type { DocumentPlace } from '../../protocol/requests';
import type { Range } from '../../syntax/range';
import { diagnosticsShowing, FIX_ALL_KIND } from '../action-parts';
import { answer } from '../answers';
import { DIAGNOSTIC_SOURCE } from '../diagnostics';
import { offsetsOf, placeOf, type OpenFile } from '../documents';
import type { Server } from '../server';
import { choicesAt, fixAllChoice, type Choice } from './choices';
import { workspaceEditOf, type Change } from './edits';
import type { EditorSupport } from './support';

/** Writes an action's edit and sends it to an editor that cannot resolve actions. */
export const APPLY_COMMAND = 'bqopt.server.applyAction';

/** The data that an unresolved action carries: the range that it was listed for, and how to find it in that list again. */
type ActionData = DocumentPlace & Pick<Choice, 'title' | 'offset'>;

/** Code actions with standard edits. An edit is written when the user picks it, if the editor allows that. */
export class Actions {
  constructor(
    private readonly server: Server,
    private readonly support: EditorSupport,
    private readonly ready: (uri: string) => Promise<void>,
  ) {}

  async list(params: CodeActionParams): Promise<CodeAction[]> {
    const { textDocument, context } = params;
    const { uri } = textDocument;
    const version = this.server.documents.get(uri)?.version;
    if (version === undefined) return [];
    await this.ready(uri);
    const open = this.unchanged({ uri, version });
    const place = placeOf(open.document, rangeMeant(open, params));
    const only = context.only?.length ? context.only : undefined;
    const isWanted = (kind: string): boolean => only?.some((each) => each === '' || `${kind}.`.startsWith(`${each}.`)) ?? true;
    // An editor asks for this kind on save. It applies wherever the cursor is, and is listed only if something can be fixed.
    const fixesAll = only !== undefined && isWanted(FIX_ALL_KIND);
    const here = [CodeActionKind.QuickFix, CodeActionKind.RefactorRewrite].some(isWanted) ? this.choicesAt(place) : [];
    const choices = fixesAll ? [...here.filter(({ kinds }) => !kinds.includes(FIX_ALL_KIND)), fixAllChoice(open.file)] : here;

    const actions: CodeAction[] = [];
    for (const choice of choices) {
      const { title, offset, findings, isPreferred } = choice;
      const kind = choice.kinds.find(isWanted);
      if (kind === undefined) continue;
      const diagnostics = findings && diagnosticsShowing(context.diagnostics, findings);
      const action = { title: withQuotes(title), kind, diagnostics, isPreferred };
      const data: ActionData = { ...place, title, offset };
      const canWait = !(fixesAll && kind === FIX_ALL_KIND);
      if ('command' in choice) actions.push({ ...action, command: choice.command });
      else if ('reason' in choice) {
        if (this.support.disabledActions) actions.push({ ...action, disabled: { reason: withQuotes(choice.reason) } });
      } else if (canWait && this.support.resolvingEdits) actions.push({ ...action, data });
      else if (canWait && choice.isSlow && this.support.applyingEdits)
        actions.push({ ...action, command: { title: action.title, command: APPLY_COMMAND, arguments: [data] } });
      else {
        const edit = await answer(() => this.editOf(place, choice.write));
        if (edit.problem === undefined) actions.push({ ...action, edit: edit.result });
      }
    }
    return actions;
  }

  async resolve(action: CodeAction): Promise<CodeAction> {
    const data = action.data as ActionData | null | undefined;
    return data ? { ...action, edit: await this.editFor(data) } : action;
  }

  /** Runs `APPLY_COMMAND`. */
  async apply(argument: unknown): Promise<void> {
    const data = argument as ActionData | null | undefined;
    if (!data?.uri) throw new InputError(`${APPLY_COMMAND} takes the argument that came with its code action.`);
    const edit = await this.editFor(data);
    const { applied, failureReason } = await this.server.editor.workspace.applyEdit({ label: withQuotes(data.title), edit });
    if (!applied && failureReason) throw new InputError(`The editor did not apply the change: ${failureReason}`);
  }

  /** The list is made again, so an action whose assumptions have changed since the user read them is refused too. */
  private async editFor(data: ActionData): Promise<WorkspaceEdit> {
    await this.ready(data.uri);
    const choice = this.choicesAt(data).find(({ title, offset }) => title === data.title && offset === data.offset);
    if (!choice || !('write' in choice)) throw new InputError('This action no longer applies. Ask for the code actions again.');
    return this.editOf(data, choice.write);
  }

  private choicesAt(place: DocumentPlace): Choice[] {
    const open = this.unchanged(place);
    return choicesAt(open, offsetsOf(open.document, place.range), this.support.creatingFiles);
  }

  /** The user may type while a split is written. */
  private async editOf(place: DocumentPlace, write: () => Change | Promise<Change>): Promise<WorkspaceEdit> {
    const change = await write();
    return workspaceEditOf(this.unchanged(place).document, change, this.support);
  }

  private unchanged({ uri, version }: Omit<DocumentPlace, 'range'>): OpenFile {
    const open = this.server.documents.open.get(uri);
    if (open?.document.version !== version)
      throw new ResponseError(LSPErrorCodes.ContentModified, 'The text has changed. Ask for the code actions again.');
    return open;
  }
}

/** Neovim sends the cursor with all the diagnostics on its line, and its users expect their fixes anywhere on that line. */
function rangeMeant({ document }: OpenFile, { range, context }: CodeActionParams): Range {
  const asked = offsetsOf(document, range);
  const marked = context.diagnostics
    .filter(({ source }) => source === DIAGNOSTIC_SOURCE)
    .map((each) => offsetsOf(document, each.range));
  if (marked.length === 0 || marked.some(({ start, end }) => start <= asked.end && asked.start <= end)) return asked;
  return { start: Math.min(...marked.map(({ start }) => start)), end: Math.max(...marked.map(({ start }) => start)) };
}
