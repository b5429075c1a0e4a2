// Writes dist/index.d.ts: the declarations that the library's exports reach, and no others, as one file.

import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import ts from "typescript";

const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
const { options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd());

/** The text of each module's declarations, by path. */
function emitDeclarations() {
  const texts = new Map();
  const program = ts.createProgram(["src/index.ts", "src/buffer-layout.d.ts"], { ...options, noCheck: true });
  const { diagnostics } = program.emit(undefined, (path, text) => texts.set(resolve(path), text));
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));
  return texts;
}

function loadDeclarations(texts, entry) {
  const host = ts.createCompilerHost(options, true);
  host.readFile = (path) => texts.get(path) ?? ts.sys.readFile(path);
  host.fileExists = (path) => texts.has(path) || ts.sys.fileExists(path);
  host.directoryExists = undefined;
  return ts.createProgram([entry], { ...options, types: [], noLib: true }, host);
}

const texts = emitDeclarations();
const entry = resolve(options.outDir, "src/index.d.ts");
const program = loadDeclarations(texts, entry);
const checker = program.getTypeChecker();
/** The name in the output of each declaration that is needed. It grows while it is being printed. */
const names = new Map();
const imports = new Set();

const targetOf = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
const statementOf = (node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node);
const isOurs = (node) => !ts.isSourceFile(node) && texts.has(statementOf(node).parent.fileName);

function nameOf(symbol) {
  if (!names.has(symbol)) {
    const isTaken = (name) => [...names.values()].includes(name);
    let name = symbol.name;
    while (isTaken(name)) name += "_";
    names.set(symbol, name);
  }
  return names.get(symbol);
}

function printIdentifier(node) {
  const symbol = checker.getSymbolAtLocation(node);
  if (!symbol) return node.text;
  const target = targetOf(symbol);
  if (target.declarations?.some(isOurs)) return nameOf(target);
  const specifier = symbol.declarations?.find(ts.isImportSpecifier);
  const from = specifier?.parent.parent.parent.moduleSpecifier.text;
  if (from) imports.add(`import type { ${(specifier.propertyName ?? node).text} as ${node.text} } from "${from}";`);
  return node.text;
}

/** A node's text, with the comments before it, and with the names that the output has. */
function print(node) {
  if (ts.isJSDoc(node) || node.kind === ts.SyntaxKind.ExportKeyword) return "";
  const lead = node.getFullText().slice(0, node.getLeadingTriviaWidth());
  if (ts.isIdentifier(node)) return lead + printIdentifier(node);
  if (ts.isImportTypeNode(node) && node.argument.literal.text.startsWith(".")) {
    const parameters = node.typeArguments ? `<${node.typeArguments.map(print).join(",")}>` : "";
    return `${lead}${node.isTypeOf ? "typeof " : ""}${print(node.qualifier)}${parameters}`;
  }
  return ts.isToken(node) ? node.getFullText() : node.getChildren().map(print).join("");
}

function printDeclaration(declaration) {
  const statement = statementOf(declaration);
  const comment = statement.jsDoc?.at(-1).getText() ?? "";
  const code = print(statement)
    .trim()
    .replace(/^(\/\*\*.*?\*\/\s*)+/s, "");
  // A compiler that sees one file at a time cannot use a const enum.
  return `${comment}\n${code.replace(/^declare const enum/, "declare enum")}`.trim();
}

const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry))).map((symbol) => {
  const name = nameOf(targetOf(symbol));
  const prefix = ts.isTypeOnlyImportOrExportDeclaration(symbol.declarations[0]) ? "type " : "";
  return `  ${prefix}${name === symbol.name ? name : `${name} as ${symbol.name}`},`;
});
const declarations = [];
for (const symbol of names.keys()) declarations.push(...symbol.declarations.map(printDeclaration));

const head = ['/// <reference types="node" />', ...imports].join("\n").replace(/\b(\w+) as \1\b/g, "$1");
const output = process.argv[2] ?? "dist";
mkdirSync(output, { recursive: true });
writeFileSync(
  `${output}/index.d.ts`,
  `${[head, ...declarations, `export {\n${exported.join("\n")}\n};`].join("\n\n")}\n`,
);
