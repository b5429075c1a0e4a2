// Writes one file of types for each entry of the package, into the folder that is named.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateDtsBundle } from "dts-bundle-generator";

const ENTRIES = { "index.d.ts": "src/index.ts", "testing.d.ts": "src/testing/index.ts" };

const entries = Object.values(ENTRIES).map((filePath) => ({
  filePath,
  libraries: { allowedTypesLibraries: ["node"] },
  output: { noBanner: true, exportReferencedTypes: false },
}));
const texts = generateDtsBundle(entries, { preferredConfigPath: "tsconfig.json" });
for (const [index, name] of Object.keys(ENTRIES).entries()) writeFileSync(join(process.argv[2], name), texts[index]);
