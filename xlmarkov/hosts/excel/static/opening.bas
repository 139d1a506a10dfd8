Private Sub Workbook_Open()
    ' Help is a convenience: failing to register it must not stop the add-in from loading.
    On Error Resume Next
    Set Watched = Application
    Application.ScreenUpdating = False
    ' MacroOptions refuses to work on a hidden workbook.
    ThisWorkbook.IsAddin = False
    DescribeAll
    ThisWorkbook.IsAddin = True
    ThisWorkbook.Saved = True
    Application.ScreenUpdating = True
End Sub

Private Sub Watched_WorkbookOpen(ByVal Wb As Workbook)
    ' No fault here may get in the way of a workbook, and no question may stall a script.
    On Error Resume Next
    If (Application.UserControl Or Application.Visible) And Application.DisplayAlerts And Not Wb.IsAddin Then OfferToMakeLive Wb
End Sub

Private Sub Describe(formulaName, summary, group, argumentHelp)
    Dim macroName As String
    macroName = "'" & ThisWorkbook.Name & "'!" & formulaName
    On Error Resume Next
    Application.MacroOptions Macro:=macroName, Description:=summary, Category:=group
    If UBound(argumentHelp) >= 0 Then Application.MacroOptions Macro:=macroName, ArgumentDescriptions:=argumentHelp
End Sub
