import { AddTrial } from "../components/AddTrial";
import { Title } from "../components/Title";
import { TrialBrowser } from "../components/TrialBrowser";

export function TrialsPage() {
  return (
    <>
      <Title name="Trials">
        <AddTrial />
      </Title>
      <TrialBrowser usualOrder="-id" />
    </>
  );
}
