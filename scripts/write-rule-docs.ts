import { writeFileSync } from 'node:fs';
import { generatedFiles } from './rule-docs';

void generatedFiles().then((files) => Object.entries(files).forEach(([file, text]) => writeFileSync(file, text)));
