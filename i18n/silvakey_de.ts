<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<!-- Model-translated; no native speaker has checked it. -->
<TS version="2.1" language="de" sourcelanguage="en">
<context>
<name>SilvaKey</name>
<message><source>3D viewer</source><translation>3D-Ansicht</translation></message>
<message><source>A  Add a species</source><translation>A  Baumart hinzufügen</translation></message>
<message><source>A Python that has SilvaKey already</source><translation>Ein Python, das SilvaKey schon hat</translation></message>
<message><source>A file:</source><translation>Eine Datei:</translation></message>
<message><source>A model file…</source><translation>Eine Modelldatei…</translation></message>
<message><source>Accept</source><translation>Übernehmen</translation></message>
<message><source>Accuracy (%)</source><translation>Genauigkeit (%)</translation></message>
<message><source>Alignment</source><translation>Ausrichtung</translation></message>
<message><source>Architecture</source><translation>Architektur</translation></message>
<message><source>Calibrate a model</source><translation>Modell kalibrieren</translation></message>
<message><source>Cancel</source><translation>Abbrechen</translation></message>
<message><source>Check</source><translation>Prüfen</translation></message>
<message><source>Check the installation</source><translation>Installation prüfen</translation></message>
<message><source>Checkpoint</source><translation>Checkpoint</translation></message>
<message><source>Classify a survey</source><translation>Inventur klassifizieren</translation></message>
<message><source>Classify tree species</source><translation>Baumarten bestimmen</translation></message>
<message><source>Click the tree that gets these {count} points, or press Esc.</source><translation>Klicken Sie auf den Baum, der diese {count} Punkte erhält, oder drücken Sie Esc.</translation></message>
<message><source>Columns of the sheet</source><translation>Spalten des Aufnahmebogens</translation></message>
<message><source>Compare architectures</source><translation>Architekturen vergleichen</translation></message>
<message><source>Confidence</source><translation>Konfidenz</translation></message>
<message><source>Confusion matrix</source><translation>Konfusionsmatrix</translation></message>
<message><source>Coordinate system of the cloud</source><translation>Koordinatensystem der Punktwolke</translation></message>
<message><source>Coordinate system of the sheet</source><translation>Koordinatensystem des Aufnahmebogens</translation></message>
<message><source>Credit for the data</source><translation>Quellenangabe der Daten</translation></message>
<message><source>Cross-validated accuracy: {accuracy} on {trees} labelled trees. The queue picks hard trees, so the others often do better.</source><translation>Kreuzvalidierte Genauigkeit: {accuracy} bei {trees} bestimmten Bäumen. Die Warteschlange wählt schwierige Bäume, daher gelingen die übrigen oft besser.</translation></message>
<message><source>Crown</source><translation>Krone</translation></message>
<message><source>Crown base</source><translation>Kronenansatz</translation></message>
<message><source>Crowns</source><translation>Kronen</translation></message>
<message><source>Cut</source><translation>Schneiden</translation></message>
<message><source>Cut by the scan's edge</source><translation>Vom Rand des Scans angeschnitten</translation></message>
<message><source>DBH</source><translation>BHD</translation></message>
<message><source>DBSCAN radius (m)</source><translation>DBSCAN-Radius (m)</translation></message>
<message><source>Dask scheduler</source><translation>Dask-Scheduler</translation></message>
<message><source>Dead</source><translation>Tot</translation></message>
<message><source>Declination (degrees)</source><translation>Deklination (Grad)</translation></message>
<message><source>Declined: its stem was not scanned</source><translation>Nicht bestimmt: Stamm nicht gescannt</translation></message>
<message><source>Declined: no intensity</source><translation>Nicht bestimmt: keine Intensität</translation></message>
<message><source>Declined: too sparse for the model</source><translation>Nicht bestimmt: zu wenig dicht für das Modell</translation></message>
<message><source>Declined: torn between species</source><translation>Nicht bestimmt: mehrere Arten möglich</translation></message>
<message><source>Declined: unlike the training trees</source><translation>Nicht bestimmt: anders als die Trainingsbäume</translation></message>
<message><source>Demo on a simulated plot</source><translation>Demo auf einer simulierten Probefläche</translation></message>
<message><source>Device</source><translation>Gerät</translation></message>
<message><source>Dimension with tree ids</source><translation>Dimension mit Baumnummern</translation></message>
<message><source>Dimension with true species</source><translation>Dimension mit den wahren Arten</translation></message>
<message><source>Dimension with true tree ids</source><translation>Dimension mit den wahren Baumnummern</translation></message>
<message><source>Drag a line through the tree to split it.</source><translation>Ziehen Sie eine Linie durch den Baum, um ihn zu teilen.</translation></message>
<message><source>Draw around the points to move.</source><translation>Umfahren Sie die Punkte, die verschoben werden sollen.</translation></message>
<message><source>Engine</source><translation>Engine</translation></message>
<message><source>Engine…</source><translation>Engine…</translation></message>
<message><source>Epochs</source><translation>Epochen</translation></message>
<message><source>Evaluate a model</source><translation>Modell bewerten</translation></message>
<message><source>FOR-species20K submission</source><translation>Einreichung für FOR-species20K</translation></message>
<message><source>Field sheet</source><translation>Aufnahmebogen</translation></message>
<message><source>Find trees</source><translation>Bäume finden</translation></message>
<message><source>Folder of wheels</source><translation>Ordner mit Wheels</translation></message>
<message><source>Folds</source><translation>Teilmengen</translation></message>
<message><source>Height</source><translation>Höhe</translation></message>
<message><source>Height (m)</source><translation>Höhe (m)</translation></message>
<message><source>Import an author's checkpoint</source><translation>Checkpoint der Autoren importieren</translation></message>
<message><source>In the field</source><translation>Im Gelände</translation></message>
<message><source>Input recipe</source><translation>Aufbereitung der Eingabe</translation></message>
<message><source>Install</source><translation>Installieren</translation></message>
<message><source>Install or repair the engine</source><translation>Engine installieren oder reparieren</translation></message>
<message><source>Install the chart (2 MB)</source><translation>Diagramm installieren (2 MB)</translation></message>
<message><source>Its height is uncertain</source><translation>Höhe unsicher</translation></message>
<message><source>Label a few trees of each species, then press Learn.</source><translation>Bestimmen Sie einige Bäume jeder Art und drücken Sie dann Lernen.</translation></message>
<message><source>Label plot</source><translation>Probefläche bestimmen</translation></message>
<message><source>Label trees</source><translation>Bäume von Hand bestimmen</translation></message>
<message><source>Labels</source><translation>Bestimmte Bäume</translation></message>
<message><source>Lasso</source><translation>Lasso</translation></message>
<message><source>Learn</source><translation>Lernen</translation></message>
<message><source>Learning</source><translation>Lernverlauf</translation></message>
<message><source>Least DBH surveyed (cm)</source><translation>Kluppschwelle (cm)</translation></message>
<message><source>Least tree height (m)</source><translation>Mindesthöhe eines Baums (m)</translation></message>
<message><source>Licence</source><translation>Lizenz</translation></message>
<message><source>List models</source><translation>Modelle auflisten</translation></message>
<message><source>Merge</source><translation>Vereinen</translation></message>
<message><source>Model</source><translation>Modell</translation></message>
<message><source>Model to adapt</source><translation>Anzupassendes Modell</translation></message>
<message><source>Models</source><translation>Modelle</translation></message>
<message><source>Name single trees</source><translation>Einzelbäume bestimmen</translation></message>
<message><source>No field tree</source><translation>Kein Geländebaum</translation></message>
<message><source>No model: I label from nothing</source><translation>Kein Modell: ich beginne bei null</translation></message>
<message><source>Not a tree</source><translation>Kein Baum</translation></message>
<message><source>Not saved: {error}</source><translation>Nicht gespeichert: {error}</translation></message>
<message><source>Only check</source><translation>Nur prüfen</translation></message>
<message><source>Other sources</source><translation>Andere Quellen</translation></message>
<message><source>Output folder</source><translation>Ausgabeordner</translation></message>
<message><source>Package index, or none</source><translation>Paketindex, oder none</translation></message>
<message><source>Plot boundaries</source><translation>Grenzen der Probeflächen</translation></message>
<message><source>Plot boundary</source><translation>Grenze der Probefläche</translation></message>
<message><source>Plot centre (x y)</source><translation>Mittelpunkt der Probefläche (x y)</translation></message>
<message><source>Plot id</source><translation>Nummer der Probefläche</translation></message>
<message><source>Plot radius (m)</source><translation>Radius der Probefläche (m)</translation></message>
<message><source>Plots</source><translation>Probeflächen</translation></message>
<message><source>Plots to leave out</source><translation>Auszulassende Probeflächen</translation></message>
<message><source>Point cloud</source><translation>Punktwolke</translation></message>
<message><source>Point clouds</source><translation>Punktwolken</translation></message>
<message><source>Points</source><translation>Punkte</translation></message>
<message><source>Points per tile</source><translation>Punkte je Kachel</translation></message>
<message><source>Predictions</source><translation>Vorhersagen</translation></message>
<message><source>Queue</source><translation>Folge</translation></message>
<message><source>Redo</source><translation>Wiederholen</translation></message>
<message><source>Region</source><translation>Region</translation></message>
<message><source>Remove</source><translation>Entfernen</translation></message>
<message><source>Reopen a run or survey…</source><translation>Lauf oder Inventur öffnen…</translation></message>
<message><source>Repair</source><translation>Reparieren</translation></message>
<message><source>Report</source><translation>Bericht</translation></message>
<message><source>Reshaped by a person</source><translation>Von Hand umgeformt</translation></message>
<message><source>Review</source><translation>Durchsicht</translation></message>
<message><source>Rows are your labels, or else the field species. Columns are the model's answers. Click a cell to select its trees.</source><translation>Zeilen sind Ihre Bestimmungen, sonst die Arten aus dem Gelände. Spalten sind die Antworten des Modells. Ein Klick auf eine Zelle wählt ihre Bäume aus.</translation></message>
<message><source>Run</source><translation>Starten</translation></message>
<message><source>Folder of a run</source><translation>Ordner eines Laufs</translation></message>
<message><source>Save the model…</source><translation>Modell speichern…</translation></message>
<message><source>Score a run against a field sheet</source><translation>Lauf mit einem Aufnahmebogen vergleichen</translation></message>
<message><source>Scores</source><translation>Kennzahlen</translation></message>
<message><source>Seed</source><translation>Startwert</translation></message>
<message><source>Segmentation method</source><translation>Segmentierungsverfahren</translation></message>
<message><source>Select the trees to merge first, with Ctrl and a click.</source><translation>Wählen Sie zuerst mit Strg und Klick die Bäume, die vereint werden sollen.</translation></message>
<message><source>Sensor</source><translation>Sensor</translation></message>
<message><source>Settings</source><translation>Einstellungen</translation></message>
<message><source>Settings to vary</source><translation>Zu variierende Einstellungen</translation></message>
<message><source>SilvaKey was updated, and its engine is outdated. Update it under Plugins, SilvaKey, Engine, or run silvakey:install.</source><translation>SilvaKey wurde aktualisiert, und seine Engine ist veraltet. Aktualisieren Sie sie unter Erweiterungen, SilvaKey, Engine, oder starten Sie silvakey:install.</translation></message>
<message><source>SilvaKey's engine is not installed. Install it under Plugins, SilvaKey, Engine, or run silvakey:install.</source><translation>Die Engine von SilvaKey ist nicht installiert. Installieren Sie sie unter Erweiterungen, SilvaKey, Engine, oder starten Sie silvakey:install.</translation></message>
<message><source>Simulate labelled trees</source><translation>Bäume bekannter Art simulieren</translation></message>
<message><source>Source</source><translation>Quelle</translation></message>
<message><source>Space</source><translation>Leertaste</translation></message>
<message><source>Species</source><translation>Baumart</translation></message>
<message><source>Species model</source><translation>Baumartenmodell</translation></message>
<message><source>Species of the site</source><translation>Baumarten des Standorts</translation></message>
<message><source>Split</source><translation>Aufteilung</translation></message>
<message><source>Split in</source><translation>Teilen in</translation></message>
<message><source>Start</source><translation>Start</translation></message>
<message><source>Summary</source><translation>Zusammenfassung</translation></message>
<message><source>Table of plots</source><translation>Tabelle der Probeflächen</translation></message>
<message><source>That takes none of the tree's points.</source><translation>Das erfasst keinen Punkt des Baums.</translation></message>
<message><source>The engine is {python}.</source><translation>Die Engine ist {python}.</translation></message>
<message><source>The engine takes a download of about {download} GB, and {disk} GB in {folder}. It gets torch for {device}. It needs no administrator, and leaves QGIS's Python as it is.</source><translation>Die Engine lädt etwa {download} GB herunter und belegt {disk} GB in {folder}. Sie erhält torch für {device}. Sie braucht keine Administratorrechte und lässt das Python von QGIS unverändert.</translation></message>
<message><source>The engine's Python</source><translation>Python der Engine</translation></message>
<message><source>The layer {name} is not a file on this computer. Export it as LAZ.</source><translation>Der Layer {name} ist keine Datei auf diesem Rechner. Exportieren Sie ihn als LAZ.</translation></message>
<message><source>The run was in a temporary folder, and is now in {folder}.</source><translation>Der Lauf lag in einem temporären Ordner und liegt jetzt in {folder}.</translation></message>
<message><source>The sheet lists</source><translation>Umfang des Aufnahmebogens</translation></message>
<message><source>Too few points to name</source><translation>Zu wenige Punkte zum Bestimmen</translation></message>
<message><source>Train or adapt a model</source><translation>Modell trainieren oder anpassen</translation></message>
<message><source>Training data</source><translation>Trainingsdaten</translation></message>
<message><source>Training preset</source><translation>Trainingsvorgabe</translation></message>
<message><source>Tree</source><translation>Baum</translation></message>
<message><source>Trees</source><translation>Bäume</translation></message>
<message><source>Trees under review</source><translation>Bäume in Durchsicht</translation></message>
<message><source>Trials</source><translation>Versuche</translation></message>
<message><source>Tune an architecture</source><translation>Architektur abstimmen</translation></message>
<message><source>Undo</source><translation>Rückgängig</translation></message>
<message><source>Update</source><translation>Aktualisieren</translation></message>
<message><source>Update a run with its edits</source><translation>Lauf mit seinen Änderungen aktualisieren</translation></message>
<message><source>Workers</source><translation>Arbeitsprozesse</translation></message>
<message><source>Your own species codes</source><translation>Eigene Baumartenkürzel</translation></message>
<message><source>broadleaf</source><translation>Laubbaum</translation></message>
<message><source>conifer</source><translation>Nadelbaum</translation></message>
<message><source>dead</source><translation>tot</translation></message>
<message><source>model</source><translation>Modell</translation></message>
<message><source>not a tree</source><translation>kein Baum</translation></message>
<message><source>or a folder</source><translation>oder ein Ordner</translation></message>
<message><source>or a model file</source><translation>oder eine Modelldatei</translation></message>
<message><source>person</source><translation>Person</translation></message>
<message><source>simulated</source><translation>simuliert</translation></message>
<message><source>unknown</source><translation>unbekannt</translation></message>
<message><source>{count} trees selected</source><translation>{count} Bäume ausgewählt</translation></message>
<message><source>{labelled} of {trees} trees reviewed</source><translation>{labelled} von {trees} Bäumen durchgesehen</translation></message>
<message><source>{trees} trees, read as {columns}</source><translation>{trees} Bäume, gelesen als {columns}</translation></message>
</context>
</TS>
