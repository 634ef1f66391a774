import type { JoinSite } from './sites';
import { rightOf } from '../scope/model';
import { findAll } from '../../syntax/walk';

/** The same join in another form of a query: a template and what it compiles to. Nothing where that is not certain. */
export function counterpartOf(site: JoinSite, own: JoinSite[], others: JoinSite[]): JoinSite | undefined {
  const spelling = ({ join }: JoinSite): string => {
    const { type, on, using = [] } = join.node;
    const names = [...(on ? findAll(on, 'name') : []), ...using].map(({ key }) => key);
    return [type, ...rightOf(join).map(({ node }) => ('alias' in node ? node.alias?.key : '')), ...names].join(' ');
  };
  const [alike, twins] = [own, others].map((sites) => sites.filter((each) => spelling(each) === spelling(site)));
  const indexIn = (sites: JoinSite[] = []): number => sites.findIndex(({ join }) => join === site.join);
  if (alike?.length === twins?.length) return twins?.[indexIn(alike)];
  // A template expression in the condition spells it otherwise, and then only the order tells.
  const isSameOrder =
    own.length === others.length && own.every(({ join }, index) => join.node.type === others[index]?.join.node.type);
  return isSameOrder ? others[indexIn(own)] : undefined;
}
