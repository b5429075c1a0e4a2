/**
 * Calls `read` at the first use. Later uses give the same result or throw the same error, so that damage is not read
 * again and again, and no answer depends on the order of the questions.
 */
export function once<T>(read: () => T): () => T {
  let outcome: { readonly value: T } | { readonly error: unknown } | undefined;
  return () => {
    try {
      outcome ??= { value: read() };
    } catch (error) {
      outcome = { error };
    }
    if ("error" in outcome) throw outcome.error;
    return outcome.value;
  };
}
