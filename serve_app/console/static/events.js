// Follows a session's event log, and resumes where it left off.

import { request } from "./api.js";

const RETRY_MS = 1500;

// A hidden tab lets go of its stream, since a browser allows only six connections to a server.
export async function follow(session, seq, onEvent, onProblem) {
  let stream;
  document.addEventListener("visibilitychange", () => document.hidden && stream?.abort());
  for (;;) {
    if (document.hidden) {
      await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    }
    stream = new AbortController();
    try {
      const options = { headers: { Accept: "text/event-stream" }, signal: stream.signal };
      const response = await request(`${session.path}/events?after_seq=${seq}`, options);
      onProblem(null);
      for await (const { id, event, data } of frames(response)) {
        if (!id) continue;
        seq = id;
        onEvent(event, JSON.parse(data));
      }
    } catch (error) {
      if (stream.signal.aborted) continue;
      if (error.code === "EVENTS_EXPIRED") return location.reload();
      onProblem(error);
      if (["SESSION_NOT_FOUND", "UNAUTHENTICATED"].includes(error.code)) return;
    }
    await new Promise((wake) => setTimeout(wake, RETRY_MS));
  }
}

async function* frames(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const whole = (unread + chunk.value).split("\n\n");
    unread = whole.pop();
    for (const frame of whole) {
      yield Object.fromEntries(frame.split("\n").map((line) => line.split(/: (.*)/s, 2)));
    }
  }
}
