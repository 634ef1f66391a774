import type { JoinSite } from './sites';
import { rightOf } from '../scope/model';
import { findAll } from '../../syntax/walk';

/** Finds a template's join in its compiled SQL. Returns undefined if the match is not certain. */
export function counterpartOf(site: JoinSite, own: JoinSite[], others: JoinSite[]): JoinSite | undefined {
  const spelling = ({ join }: JoinSite): string => {
    const { type, on, using = [] } = join.node;
    const names = [...(on ? findAll(on, 'name') : []), ...using].map(({ key }) => key);
    return [type, ...rightOf(join).map(({ node }) => ('alias' in node ? node.alias?.key : '')), ...names].join(' ');
  };
  const [alike, twins] = [own, others].map((sites) => sites.filter((each) => spelling(each) === spelling(site)));
  const indexIn = (sites: JoinSite[] = []): number => sites.findIndex(({ join }) => join === site.join);
  if (alike?.length === twins?.length) return twins?.[indexIn(alike)];
  // A template expression makes the condition differ, and then only the order of the joins can match them.
  const isSameOrder =
    own.length === others.length && own.every(({ join }, index) => join.node.type === others[index]?.join.node.type);
  return isSameOrder ? others[indexIn(own)] : undefined;
}
