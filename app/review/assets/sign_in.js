"use strict";
document.forms[0].onsubmit = async (event) => {
  event.preventDefault();
  const body = JSON.stringify(Object.fromEntries(new FormData(event.target)));
  const response = await fetch("sign-in", { method: "POST", headers: { "Content-Type": "application/json" }, body }).catch(() => null);
  if (response?.ok) return location.reload();
  document.querySelector("[role=alert]").textContent = response?.status === 401 ? "The name or the password is wrong." : "The app does not answer.";
};
