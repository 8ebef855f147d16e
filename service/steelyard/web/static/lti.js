// The steps of an LTI launch that need the browser. The element #lti says which.
const page = document.getElementById("lti");
const { step, origin, storage, key, value, next } = page.dataset;
const platform = window.opener || window.parent;

// Resolves to the platform's reply, or to nothing if it keeps silent.
function askStorage(message) {
  return new Promise((resolve) => {
    const id = `${key}-${message.subject}`;
    addEventListener("message", (event) => {
      const reply = event.data;
      const ours = reply?.message_id === id && reply.subject === `${message.subject}.response`;
      if (ours && event.origin === origin) resolve(reply);
    });
    setTimeout(resolve, 2500);
    try {
      const frame = storage === "_parent" ? platform : platform.frames[storage];
      frame.postMessage({ ...message, key, message_id: id }, origin);
    } catch {
      resolve();
    }
  });
}

if (step === "store") {
  askStorage({ subject: "lti.put_data", value }).then(() => location.replace(next));
} else if (step === "redirect") {
  location.replace(next);
} else if (step === "fetch") {
  askStorage({ subject: "lti.get_data" }).then((reply) => {
    page.elements.proof.value = reply?.value ?? "";
    page.submit();
  });
} else if (step === "return") {
  page.submit();
} else if (step === "registered") {
  platform.postMessage({ subject: "org.imsglobal.lti.close" }, "*");
}
