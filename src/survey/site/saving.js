// Sending or downloading a result.
"use strict";

const SEND_TIMEOUT_MS = 20000;

// Returns whether JATOS or the researcher's address has accepted `result`.
async function sendResult(result) {
  const transports = [window.jatos && sendToJatos, SURVEY.settings.post_to && postResult].filter(Boolean);
  for (const transport of transports) {
    const timeout = new Promise((_, reject) => setTimeout(reject, SEND_TIMEOUT_MS, new Error("no answer")));
    try {
      await Promise.race([transport(result), timeout]);
      return true;
    } catch (error) {
      console.warn("The result was not sent.", error);
    }
  }
  return false;
}

function sendToJatos(result) {
  return jatos.submitResultData(result);
}

async function postResult(result) {
  const reply = await fetch(SURVEY.settings.post_to, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: result,
    credentials: "omit",
    // A redirect, as to a login page, would drop the result and still end in 200.
    redirect: "error",
  });
  if (!reply.ok) throw new Error(`status ${reply.status}`);
}

function downloadResult(result, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([result, "\n"], { type: "application/json" }));
  link.download = name;
  link.click();
}
