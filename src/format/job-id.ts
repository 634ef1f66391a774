import { PROJECT_ID } from './connection';

export interface JobReference {
  id: string;
  project?: string;
  location?: string;
}

const [PROJECT, LOCATION, ID] = [`(?<project>${PROJECT_ID})`, '(?<location>[A-Za-z][A-Za-z\\d-]*)', '(?<id>[\\w-]{1,1024})'];
const SPELLINGS = [
  `^(?:${PROJECT}:)?(?:${LOCATION}\\.)?${ID}$`,
  `^https://.*[?&]j=bq:${LOCATION}:${ID}(?:&|#|$)`,
  // A console link can describe several tabs. Tables and saved queries have other markers.
  `^https://.*[?&]ws=.*?!1m4!1m3!1s${PROJECT}!2s${ID}!3s${LOCATION}`,
  `^(?:https://.*/)?projects/${PROJECT}/(?:jobs|queries)/${ID}(?:\\?(?:.*&)?location=${LOCATION})?(?:[?&].*)?$`,
].map((pattern) => new RegExp(pattern));

export const JOB_ID_EXAMPLES = 'A job id, project:US.job_id, or a link from the console';

/** Parses a job id or link, as `bq`, the console or the API writes it. */
export function jobReferenceOf(spelling: string): JobReference | undefined {
  const text = spelling
    .trim()
    .replace(/^["'`<]|["'`>]$/g, '')
    .replace(/%(21|3A)/gi, decodeURIComponent);
  const found = SPELLINGS.map((pattern) => pattern.exec(text)?.groups).find(Boolean);
  const project = found?.project ?? new RegExp(`[?&]project=${PROJECT}`).exec(text)?.groups?.project;
  return found?.id === undefined ? undefined : { id: found.id, project, location: found.location };
}
