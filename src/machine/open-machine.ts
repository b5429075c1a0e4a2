import { ImageStore, type ImageStoreOptions } from "./images/image-store.js";
import type { MachineInputs } from "./inputs.js";
import { jitLoadsOf } from "./jit-loads.js";
import { recordedKernelOf } from "./kernel/recorded-kernel.js";
import { Machine } from "./machine.js";
import { MappedFiles } from "./mapped-files.js";

export interface OpenMachine {
  readonly machine: Machine;
  close(): void;
}

export function openMachine(inputs: MachineInputs, options: ImageStoreOptions): OpenMachine {
  const images = new ImageStore(options);
  const files = new MappedFiles(images, inputs.buildIds, recordedKernelOf(inputs));
  const machine = new Machine(inputs.sideband, files, jitLoadsOf(inputs, files));
  return { machine, close: () => images.close() };
}
