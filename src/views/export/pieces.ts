export { writeTexts } from "../write-buffer.js";
