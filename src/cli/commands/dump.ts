import type { Command } from "commander";
import { dumpPackets } from "../../library/dump.js";
import { addInputFlags, type InputFlags, inputOf, reportDamage, STDOUT } from "../flags/input.js";
import { numbers } from "../flags/values.js";

const EXAMPLES = `
Examples:
  itrace dump perf.data | less     every packet, as perf script -D prints it
  itrace dump -C 2 perf.data       only the trace of processor 2
  itrace dump --raw trace.bin      a file of bare packets`;

export function defineDumpCommand(program: Command): void {
  addInputFlags(program.command("dump"))
    .description("print the packets of the trace")
    .option("-C, --cpu <list>", "only these processors, such as 0,2-5", numbers)
    .option("--tid <list>", "only these threads of a per-thread recording", numbers)
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(file: string | undefined, flags: InputFlags & { cpu?: number[]; tid?: number[] }): Promise<void> {
  const { path, input, options } = inputOf(file, flags);
  const { damage } = await dumpPackets(input, STDOUT, { raw: options.raw, cpus: flags.cpu, tids: flags.tid });
  reportDamage(path, damage);
}
