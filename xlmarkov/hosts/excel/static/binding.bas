' Excel ties each call to the path of the add-in that it was typed with. A workbook written by
' xlmarkov or Calc has no such tie, and a colleague's has another path. Entering the formula again
' makes the tie.

Private Sub OfferToMakeLive(book)
    Dim count As Long, question As String
    count = UnboundCells(book).count
    If count = 0 Then Exit Sub
    question = book.Name & " has " & count & " xlmarkov formulas that are not tied to this computer's add-in. " & _
        "Enter them again, so that they follow your edits? Nothing else is changed, and the file is not saved."
    If MsgBox(question, vbYesNo + vbQuestion, "xlmarkov") <> vbYes Then Exit Sub
    count = MakeLive(book)
    If count > 0 Then MsgBox count & " formulas could not be entered again. Unprotect their sheets and reopen the workbook, or enter them by hand.", vbExclamation, "xlmarkov"
End Sub

' Gives the number of formulas that Excel would not take.
Public Function MakeLive(book) As Long
    Dim cell, mode As Long, events As Boolean
    mode = Application.Calculation
    events = Application.EnableEvents
    Application.Calculation = xlCalculationManual
    Application.EnableEvents = False
    On Error Resume Next
    For Each cell In UnboundCells(book)
        If Not EnteredAgain(cell) Then MakeLive = MakeLive + 1
    Next cell
    Application.EnableEvents = events
    Application.Calculation = mode
End Function

Private Function EnteredAgain(cell) As Boolean
    Dim text As String
    On Error Resume Next
    ' Excel 2019 and older have no Formula2, and no formulas that spill.
    text = cell.Formula2
    Err.Clear
    If cell.HasArray And Not Spills(cell) Then
        cell.CurrentArray.FormulaArray = BareNames(cell.FormulaArray)
    ElseIf text <> "" Then
        cell.Formula2 = BareNames(text)
    Else
        cell.Formula = BareNames(cell.Formula)
    End If
    EnteredAgain = Err.Number = 0
End Function

Private Function Spills(cell) As Boolean
    On Error Resume Next
    Spills = cell.HasSpill
    Err.Clear
End Function

Private Function UnboundCells(book) As Collection
    Dim found As New Collection, sheet, area, texts, i As Long, j As Long, tied As Boolean
    ' A workbook with macros may have imported the functions itself.
    tied = book.HasVBProject Or LinksHere(book)
    For Each sheet In book.Worksheets
        For Each area In FormulaAreas(sheet)
            texts = area.Formula
            For i = 1 To area.Rows.count
                For j = 1 To area.Columns.count
                    If IsArray(texts) Then
                        If InStr(texts(i, j), "_") Then AddIfUnbound found, area, i, j, texts(i, j), tied
                    Else
                        AddIfUnbound found, area, i, j, texts, tied
                    End If
                Next j
            Next i
        Next area
    Next sheet
    Set UnboundCells = found
End Function

Private Sub AddIfUnbound(found, area, i, j, text, tied)
    Dim calls As Long, bare As String, cell
    If Left(text, 1) <> "=" Then Exit Sub
    bare = BareNames(text, calls)
    If calls = 0 Then Exit Sub
    Set cell = area.Cells(i, j)
    If Not cell.HasFormula Then Exit Sub
    If cell.HasArray Then
        If cell.Address <> cell.CurrentArray.Cells(1, 1).Address Then Exit Sub
    End If
    If bare <> text Or Not tied Or CStr(cell.Value2) = CStr(CVErr(2029)) Then found.Add cell
End Sub

Private Function FormulaAreas(sheet)
    Dim whole As New Collection, events As Boolean
    If sheet.ProtectContents Then whole.Add sheet.UsedRange
    Set FormulaAreas = whole
    ' SpecialCells can set off the workbook's own macros. It fails if the sheet has no formulas,
    ' and may if it is protected.
    events = Application.EnableEvents
    Application.EnableEvents = False
    On Error Resume Next
    Set FormulaAreas = sheet.UsedRange.SpecialCells(xlCellTypeFormulas).Areas
    Err.Clear
    Application.EnableEvents = events
End Function

Private Function LinksHere(book) As Boolean
    Dim links, link
    links = book.LinkSources(xlExcelLinks)
    If Not IsArray(links) Then Exit Function
    For Each link In links
        If LCase(link) = LCase(ThisWorkbook.FullName) Or LCase(link) = LCase(ThisWorkbook.Name) Then LinksHere = True
    Next link
End Function

' The formula with nothing before our functions' names, and how many it calls. Quoted text stays.
Private Function BareNames(ByVal text As String, Optional calls As Long) As String
    Dim k As Long, letter As String, quote As String, word As String, called As String
    For k = 1 To Len(text)
        letter = Mid(text, k, 1)
        If quote = "" And InStr("=(),;{}+-*/^&<>@ " & vbLf, letter) > 0 Then
            If letter = "(" Then called = OurName(word) Else called = ""
            If called <> "" Then
                word = called
                calls = calls + 1
            End If
            BareNames = BareNames & word & letter
            word = ""
        Else
            If letter = quote Then
                quote = ""
            ElseIf quote = "" And (letter = """" Or letter = "'") Then
                quote = letter
            End If
            word = word & letter
        End If
    Next k
    BareNames = BareNames & word
End Function

Private Function OurName(ByVal word As String) As String
    Dim cut As Long, prefix As String
    word = UCase(word)
    cut = InStrRev(Replace(word, "!", "."), ".")
    If InStr(FormulaNames, " " & Mid(word, cut + 1) & " ") = 0 Then Exit Function
    prefix = Left(word, cut)
    If prefix = "" Or prefix = "_XLUDF." Or InStr(prefix, "XLMARKOV") > 0 Then OurName = Mid(word, cut + 1)
End Function
