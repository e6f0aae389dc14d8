byId("blur").checked = remembered("blur") === "true";
(byId("blur").onchange = () => document.body.classList.toggle("blurred", remembered("blur", String(byId("blur").checked)) === "true"))();
addEventListener("hashchange", showView);
showView();
