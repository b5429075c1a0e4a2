import type { Survey } from "../session/survey.js";
import { ImageStore, type ImageStoreOptions } from "./images/image-store.js";
import { Machine } from "./machine.js";
import { MappedFiles } from "./mapped-files.js";

export interface OpenMachine {
  readonly machine: Machine;
  close(): void;
}

export function openMachine(survey: Survey, options: ImageStoreOptions): OpenMachine {
  const images = new ImageStore(options);
  const machine = new Machine(survey.sideband, new MappedFiles(images, survey.buildIds));
  return { machine, close: () => images.close() };
}
