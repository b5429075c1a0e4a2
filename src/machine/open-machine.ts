import type { Survey } from "../session/survey.js";
import { ImageStore, type ImageStoreOptions } from "./images/image-store.js";
import { jitLoadsOf } from "./jit-loads.js";
import { recordedKernelOf } from "./kernel/recorded-kernel.js";
import { Machine } from "./machine.js";
import { MappedFiles } from "./mapped-files.js";

export interface OpenMachine {
  readonly machine: Machine;
  close(): void;
}

export function openMachine(survey: Survey, options: ImageStoreOptions): OpenMachine {
  const images = new ImageStore(options);
  const files = new MappedFiles(images, survey.buildIds, recordedKernelOf(survey));
  const machine = new Machine(survey.sideband, files, jitLoadsOf(survey, files));
  return { machine, close: () => images.close() };
}
