import { render } from "preact";

import { App } from "./App";
import { keepScrollPositions } from "./state/scroll";

keepScrollPositions();
render(<App />, document.getElementById("app") ?? document.body);
